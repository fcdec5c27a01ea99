package slack

import (
	"encoding/json"
	"fmt"
	"strings"

	"messrelay/channels"
)

// scope is a permission that the bot asks for.
type scope struct {
	name string
	// without says what happens if it is missing.
	without string
}

var scopes = []scope{
	{"chat:write", "the bot cannot post"},
	{"channels:read", "public channels cannot be checked"},
	{"channels:history", "replies in public channels are not heard"},
	{"groups:read", "private channels cannot be checked"},
	{"groups:history", "replies in private channels are not heard"},
	{"im:read", "direct messages cannot be checked"},
	{"im:write", "the bot cannot start direct messages"},
	{"im:history", "replies in direct messages are not heard"},
	{"files:read", "people's photos and files cannot be fetched"},
	{"files:write", "the agent's files cannot be shown"},
	{"reactions:read", "a 👍 or 👎 on a card is not heard (it needs the bot event reaction_added too)"},
	{"reactions:write", "replies get no reaction"},
	{"users:read", "people appear by their IDs"},
	{"usergroups:read", "user groups cannot be listed or allowed"},
	{"commands", "/mess does not work"},
}

const manifestLayout = `{
  "display_information": {
    "name": "MESS",
    "description": "Agents ask here for what only a person can do"
  },
  "features": {
    "bot_user": {"display_name": "mess", "always_online": true},
    "app_home": {
      "home_tab_enabled": true,
      "messages_tab_enabled": true,
      "messages_tab_read_only_enabled": false
    },
    "slash_commands": [
      {"command": "/mess", "description": "List open requests"%[1]s}
    ]
  },
  "oauth_config": {%[5]s
    "scopes": {%[6]s
      "bot": [
        %[3]s
      ]
    }
  },
  "settings": {
    "socket_mode_enabled": %[4]t,
    "token_rotation_enabled": %[7]t,
    "interactivity": {"is_enabled": true%[2]s},
    "event_subscriptions": {
      "bot_events": [
        "message.channels", "message.groups", "message.im",
        "reaction_added", "file_change",%[8]s
        "app_home_opened", "app_uninstalled", "tokens_revoked"
      ]%[2]s
    }
  }
}
`

// scopeNames lists the bot's scopes. That of an app which workspaces add also joins channels.
func scopeNames(distributed bool) (names []string) {
	for _, s := range scopes {
		names = append(names, s.name)
	}
	if distributed {
		names = append(names, "channels:join")
	}
	return names
}

// Manifest returns the JSON from which Slack creates the app.
func Manifest(h channels.Hosting) string {
	var command, requestURL, redirects, userScopes, events string
	public := h.PublicURL != ""
	if public {
		command = `, "usage_hint": "[setup | signin]"`
		redirects = "\n" + `    "redirect_urls": [` + quote(h.Address("install")+"/callback") + ", " + quote(h.Address("login")+"/callback") + "],"
		userScopes = "\n" + `      "user": ["openid", "profile"],`
		events = ` "channel_id_changed",`
	}
	if public && !h.Socket {
		command += `, "url": ` + quote(h.Address("hooks"))
		requestURL = `, "request_url": ` + quote(h.Address("hooks"))
	}
	names := `"` + strings.Join(scopeNames(public), "\",\n        \"") + `"`
	return fmt.Sprintf(manifestLayout, command, requestURL, names, requestURL == "", redirects, userScopes, public, events)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}
