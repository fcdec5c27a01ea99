package config

import (
	"slices"
	"strings"
)

// Prompts says who answers the prompts of coding agents, and where.
type Prompts struct {
	// AnsweredBy are executors. With none, prompts show only to admins, and get no cards.
	AnsweredBy []string
	// To is as a route's. It is AnsweredBy unless it was given.
	To []string
}

var promptKeys = []string{"answered_by", "to"}

func prompts(s setting, t Tenant) (p Prompts) {
	if !s.given() {
		return p
	}
	keys := s.section(promptKeys)
	for _, item := range keys.get("answered_by").required("the executors who may allow commands, like [ana]").list() {
		p.AnsweredBy = append(p.AnsweredBy, item.choose("executor", names(t.Executors)))
	}
	for _, item := range keys.get("to").list() {
		name := item.choose("channel or executor", targets(t))
		person, _, _ := strings.Cut(name, "@")
		switch channel, isChannel := t.Channels[name]; {
		case channel.IsWebhook():
			item.fail("commands hold secrets, so prompts go to no webhook; name a bot's channel")
		case isChannel && name == t.Approval.Channel:
			item.fail("the channel for approvals gets no other card; name another")
		case !isChannel && name != "" && !slices.Contains(p.AnsweredBy, person):
			item.fail("%s could not answer the cards; add them to answered_by", person)
		}
		p.To = append(p.To, name)
	}
	if len(p.To) == 0 {
		p.To = p.AnsweredBy
	}
	return p
}
