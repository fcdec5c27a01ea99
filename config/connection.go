package config

import (
	"cmp"
	"strings"
)

var connectionKeys = []string{
	"type", "token", "token_file", "bot_token", "bot_token_file", "app_token", "app_token_file",
	"signing_secret", "signing_secret_file", "api_url",
}

func (l *loader) connection(s setting) Connection {
	keys := s.section(connectionKeys)
	token, app, signing := keys.secret("token", "bot_token"), keys.secret("app_token"), keys.secret("signing_secret")
	kind := keys.get("type").required("discord or slack").choose("type", []string{string(Discord), string(Slack)})
	token.required("the bot's token, here or in token_file")
	switch Platform(kind) {
	case Discord:
		for _, slackOnly := range []setting{app, signing} {
			if slackOnly.given() {
				slackOnly.fail("only a Slack connection has this; remove it")
			}
		}
	case Slack:
		if !signing.given() {
			app.required("an app-level token (xapp-…) for Socket Mode, or a signing_secret for HTTP")
		}
	}
	c := l.newConnection(Platform(kind), token, app)
	c.SigningSecret = signing.password()
	c.APIURL = cmp.Or(keys.get("api_url").url(), c.APIURL)
	return c
}

func (l *loader) newConnection(p Platform, token, app setting) Connection {
	c := Connection{
		Type: p, Token: token.token(), AppToken: app.token(),
		APIURL: l.variable("MESS_" + strings.ToUpper(string(p)) + "_API_URL").url(),
	}
	if strings.HasPrefix(c.Token.Reveal(), "xapp-") {
		token.fail("this is an app-level token; the bot token starts with xoxb-")
	}
	if strings.HasPrefix(c.AppToken.Reveal(), "xoxb-") {
		app.fail("this is a bot token; the app-level token starts with xapp-")
	}
	return c
}

// Equal reports whether two connections have the same settings, so that a reload need not reconnect.
func (c Connection) Equal(other Connection) bool {
	return c.Type == other.Type && c.APIURL == other.APIURL && c.Token.Equal(other.Token) &&
		c.AppToken.Equal(other.AppToken) && c.SigningSecret.Equal(other.SigningSecret)
}
