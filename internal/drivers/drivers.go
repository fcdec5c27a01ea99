// Package drivers lists the platforms of this build. Nothing else imports an adapter.
package drivers

import (
	"cmp"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/discord"
	"messrelay/channels/slack"
	"messrelay/channels/telegram"
	"messrelay/channels/webhook"
	"messrelay/channels/webpush"
	"messrelay/config"
)

// All is the wiring: a new platform is one more line here.
var All = channels.Drivers{
	webhook.JSON,
	discord.Driver,
	slack.Driver,
	telegram.Driver,
	webhook.Ntfy,
}

// Open makes the adapter of a connection that the config has checked.
func Open(c config.Connection, r channels.Runtime) (channels.Connection, error) {
	connection, err := All.Named(string(c.Type)).Open(c.Settings, r)
	if err != nil {
		return nil, err
	}
	return connection, nil
}

// OpenWebhook makes the adapter of a webhook. The clock may be nil.
func OpenWebhook(w config.Webhook, clock clockwork.Clock) (channels.OneWay, error) {
	d := All.Named(cmp.Or(string(w.Format), All.FormatOf(w.URL.Reveal())))
	layout := webhook.Layout{Limits: d.Limits, Body: d.Webhook.Body, UserAgent: d.Webhook.UserAgent}
	return webhook.New(webhook.Options{
		URL: w.URL, Format: d.Name, Headers: w.Headers, Secret: w.Secret, Method: w.Method, NewOnly: w.NewOnly,
		Foreign: w.Foreign, Allowed: w.Allowed, Clock: clock, Layout: layout,
	})
}

// OpenDevice makes the adapter of a browser that takes notifications.
func OpenDevice(d channels.Device) (channels.OneWay, error) {
	return webpush.New(d, clockwork.NewRealClock())
}
