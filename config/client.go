package config

import (
	"errors"
	"strings"

	"messrelay/internal/plaintext"
	"messrelay/internal/secret"
	"messrelay/mess"
)

// DefaultAgentID is the name of an agent that was given none.
const DefaultAgentID = "claude-agent"

// Client is what one MCP server or command is told about itself.
type Client struct {
	// Tenant is empty for the daemon's choice, and URL for the daemon of Dir.
	Dir, AgentID, Tenant, URL string
	Token                     secret.Text
	// Toolsets is empty for the default ones.
	Toolsets []Toolset
	Notify   Notify
}

// LoadClient reads the per-client variables. It does not open the config file.
func LoadClient(env Env) (Client, error) {
	l := newLoader(nil, env)
	url, token := l.variable("MESS_URL"), l.variable("MESS_TOKEN")
	c := Client{
		Dir:     l.dir(),
		AgentID: read(l.variable("MESS_AGENT_ID"), DefaultAgentID, parseAgentID),
		Tenant:  read(l.variable("MESS_TENANT"), "", parseName),
		URL:     url.url(),
		Token:   token.token(),

		Toolsets: read(l.variable("MESS_TOOLSETS"), nil, ParseToolsets),
		Notify:   l.notify(),
	}
	if url.given() && !token.given() {
		token.fail("not set, but MESS_URL needs it; make one with mess-relay token where the daemon runs")
	}
	if err := l.err(); err != nil {
		return Client{}, err
	}
	return c, nil
}

func parseName(text string) (string, error) {
	if name := strings.ToLower(text); safeName.MatchString(name) {
		return name, nil
	}
	return "", errors.New(nameRule)
}

func parseAgentID(text string) (string, error) {
	if !plaintext.IsName(text) || strings.EqualFold(text, mess.Exchange.ID) {
		return "", errors.New(`must be a plain name of up to 64 characters, like claude-desktop, without ":" and other than "exchange"`)
	}
	return text, nil
}

// Notify is how one client words and sends its notes. Each part is optional.
type Notify struct {
	// File and URL hold instructions.
	File string
	URL  secret.Text
	// Webhook gets the notes in place of the tenant's channels.
	Webhook secret.Text
	// Repo, Model and Machine fill in a template where a note does not.
	Repo, Model, Machine string
}

func (l *loader) notify() Notify {
	return Notify{
		File:    l.variable("NOTIFY_HUMAN_INSTRUCTIONS_FILE").path(),
		URL:     secret.New(l.variable("NOTIFY_HUMAN_INSTRUCTIONS_URL").text()),
		Webhook: secret.New(l.variable("NOTIFY_HUMAN_WEBHOOK_URL").text()),
		Repo:    l.variable("NOTIFY_HUMAN_REPO").text(),
		Model:   l.variable("NOTIFY_HUMAN_MODEL").text(),
		Machine: l.variable("NOTIFY_HUMAN_MACHINE").text(),
	}
}
