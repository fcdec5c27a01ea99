package daemon

import (
	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/discord"
	"messrelay/channels/slack"
	"messrelay/channels/webhook"
	"messrelay/config"
)

func (d *daemon) openWebhook(w config.Webhook) (channels.OneWay, error) {
	return NewWebhook(w, d.Clock)
}

// NewWebhook makes the adapter of a webhook. The clock may be nil.
func NewWebhook(w config.Webhook, clock clockwork.Clock) (channels.OneWay, error) {
	return webhook.New(webhook.Options{
		URL: w.URL, Format: string(w.Format), Headers: w.Headers, Secret: w.Secret, Method: w.Method, NewOnly: w.NewOnly,
		Foreign: w.Foreign, Allowed: w.Allowed, Clock: clock,
		Discord: webhook.Layout{Limits: discord.Limits(), Body: discord.WebhookBody, UserAgent: discord.WebhookUserAgent},
		Slack:   webhook.Layout{Limits: slack.Limits(), Body: slack.WebhookBody},
	})
}
