package discord

import (
	"encoding/json"
	"net/url"
	"regexp"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

var (
	idSyntax = adapter.IDSyntax{
		Valid:  regexp.MustCompile(`^\d+$`),
		Advice: "must be a Discord ID (all digits) or a link, not a name; turn on Developer Mode, right-click and choose Copy ID",
	}
	webhookPath = regexp.MustCompile(`/api(/v\d+)?/webhooks/\d+/[\w-]+/?$`)
)

// Driver describes Discord.
var Driver = channels.Driver{
	Name: "discord", Title: "Discord", Limits: Limits(), Preview: Preview,
	Open: func(s channels.Settings, r channels.Runtime) (channels.Connection, error) {
		p, err := New(Options{Token: s.Secrets["token"], APIURL: s.APIURL, Clock: r.Clock, Log: r.Log})
		if err != nil {
			return nil, err
		}
		p.settings = s
		return p, nil
	},
	Secrets: []channels.Secret{
		channels.BotToken("MESS_DISCORD_TOKEN", "Discord bot token", nil),
		{Keys: []string{"client_id"}, ForSignup: "the Client ID from the Developer Portal under OAuth2"},
		{Keys: []string{"client_secret"}, ForSignup: "the Client Secret from the Developer Portal under OAuth2"},
	},
	SetupCommand:    "/" + setupCommand,
	ChannelVariable: "MESS_DISCORD_CHANNEL",
	ChannelID:       idSyntax.In(`^(?:https?://)?[\w.-]+/channels/[^/]+/(\w+)(?:[/?#].*)?$|^<#(\w+)>$`),
	UserID:          idSyntax.In(`^(?:https?://)?[\w.-]+/users/(\w+)/?$|^<@!?(\w+)>$`),
	RoleID:          idSyntax.In(`^<@&(\w+)>$`),
	Instructions: `1. At https://discord.com/developers/applications choose New Application.
2. Under Bot, turn on Message Content Intent and save.
3. On the same page choose Reset Token, and copy the token.`,
	Webhook: &channels.WebhookFormat{
		Matches:   func(u *url.URL) bool { return webhookPath.MatchString(u.Path) },
		Body:      func(card channels.Card) ([]byte, error) { return json.Marshal(renderCard(card)) },
		UserAgent: userAgent,
	},
}
