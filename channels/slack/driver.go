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
		if s.Signup.On() && !s.Secrets["token"].IsZero() {
			return nil, errors.New("with signup, each Slack workspace brings its own token: remove the bot token")
		}
		return New(Options{
			BotToken: s.Secrets["token"], AppToken: s.Secrets["app_token"], SigningSecret: s.Secrets["signing_secret"],
			ClientID: s.Secrets["client_id"].Reveal(), ClientSecret: s.Secrets["client_secret"],
			APIURL: s.APIURL, Vault: r.Vault, Servers: r.Servers, Clock: r.Clock, Log: r.Log,
		})
	},
	Secrets: []channels.Secret{
		botToken(),
		{
			Keys: []string{"app_token"}, Variable: "MESS_SLACK_APP_TOKEN", Label: "Slack app-level token (xapp-)",
			Required: "an app-level token (xapp-…) for Socket Mode, or a signing_secret for HTTP", Unless: "signing_secret",
			Check: refusePrefix("xoxb-", "this is a bot token; the app-level token starts with xapp-"),
		},
		{Keys: []string{"signing_secret"}, Verbatim: true},
		{Keys: []string{"client_id"}, ForSignup: "the Client ID from the app's Basic Information page"},
		{Keys: []string{"client_secret"}, ForSignup: "the Client Secret from the app's Basic Information page"},
	},
	SharedChannels:  true,
	SetupCommand:    "/mess setup",
	Manifest:        Manifest,
	ChannelVariable: "MESS_SLACK_CHANNEL",
	ChannelID:       idSyntax.In(`^(?:https?://)?[\w.-]+/(?:archives|client/[^/]+)/(\w+)(?:[/?#].*)?$|^<#(\w+)(?:\|.*)?>$`),
	UserID:          idSyntax.In(`^(?:https?://)?[\w.-]+/team/(\w+)/?$|^<@(\w+)(?:\|.*)?>$`),
	RoleID:          idSyntax.In(`^<!subteam\^(\w+)(?:\|.*)?>$`),
	Instructions: "1. At https://api.slack.com/apps choose Create New App, From a manifest, and paste this:\n\n" + Manifest(channels.Hosting{}) + `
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

func botToken() channels.Secret {
	token := channels.BotToken("MESS_SLACK_BOT_TOKEN", "Slack bot token (xoxb-)",
		refusePrefix("xapp-", "this is an app-level token; the bot token starts with xoxb-"))
	token.Unless = "client_secret"
	return token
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
