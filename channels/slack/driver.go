package slack

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

var (
	idSyntax = adapter.IDSyntax{
		Valid:  regexp.MustCompile(`^[A-Z][A-Z0-9]{1,20}$`),
		Advice: "must be a Slack ID (capitals and digits, like C0123456789) or a link, not a name; right-click and choose Copy link",
	}
	webhookPath = regexp.MustCompile(`^/services/T\w+/B\w+/\w+/?$`)
)

// Driver describes Slack.
var Driver = channels.Driver{
	Name: "slack", Title: "Slack", Limits: Limits(), Preview: Preview,
	Open: func(s channels.Settings, r channels.Runtime) (channels.Connection, error) {
		return New(Options{
			BotToken: s.Secrets["token"], AppToken: s.Secrets["app_token"], SigningSecret: s.Secrets["signing_secret"],
			APIURL: s.APIURL, Clock: r.Clock, Log: r.Log,
		})
	},
	Secrets: []channels.Secret{
		channels.BotToken("MESS_SLACK_BOT_TOKEN", "Slack bot token (xoxb-)",
			refusePrefix("xapp-", "this is an app-level token; the bot token starts with xoxb-")),
		{
			Keys: []string{"app_token"}, Variable: "MESS_SLACK_APP_TOKEN", Label: "Slack app-level token (xapp-)",
			Required: "an app-level token (xapp-…) for Socket Mode, or a signing_secret for HTTP", Unless: "signing_secret",
			Check: refusePrefix("xoxb-", "this is a bot token; the app-level token starts with xapp-"),
		},
		{Keys: []string{"signing_secret"}, Verbatim: true},
	},
	ChannelVariable: "MESS_SLACK_CHANNEL",
	ChannelID:       idSyntax.In(`^(?:https?://)?[\w.-]+/(?:archives|client/[^/]+)/(\w+)(?:[/?#].*)?$|^<#(\w+)(?:\|.*)?>$`),
	UserID:          idSyntax.In(`^(?:https?://)?[\w.-]+/team/(\w+)/?$|^<@(\w+)(?:\|.*)?>$`),
	RoleID:          idSyntax.In(`^<!subteam\^(\w+)(?:\|.*)?>$`),
	Instructions: "1. At https://api.slack.com/apps choose Create New App, From a manifest, and paste this:\n\n" + Manifest("") + `
2. Under OAuth & Permissions, install the app and copy the Bot User OAuth Token.
3. Under Basic Information, generate an app-level token with the scope connections:write.
4. In the channel for the cards, type /invite @mess`,
	Webhook: &channels.WebhookFormat{
		Matches: func(u *url.URL) bool {
			return strings.EqualFold(u.Hostname(), "hooks.slack.com") || webhookPath.MatchString(u.Path)
		},
		Body: WebhookBody,
	},
}

// refusePrefix catches the two tokens in each other's place.
func refusePrefix(prefix, message string) func(string) error {
	return func(token string) error {
		if strings.HasPrefix(token, prefix) {
			return errors.New(message)
		}
		return nil
	}
}
