package console

import (
	"cmp"
	"slices"
	"strings"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/ops"
)

// audience is whom a channel's settings could name, by what the chat calls them.
type audience struct {
	roles, people []option
	hint          string
}

func (v visit) audience(channel, connection string) (a audience) {
	roles, err := ops.Roles.Call(v.Context(), v.relay, channel)
	if err != nil {
		a.hint = "The chat did not list its roles. Reload the page to pick them by name."
	}
	for _, r := range roles {
		a.roles = append(a.roles, option{"role:" + r.ID, "@" + r.Name})
	}
	for _, p := range v.view.Proofs {
		if who := "user:" + p.ID; p.Kind == config.AccountProof && p.Connection == connection {
			a.people = append(a.people, option{who, cmp.Or(p.Name, who)})
		}
	}
	return a
}

func (a audience) mentions(c *config.ChannelSettings) group {
	g := group{Heading: "Pings", Folded: true, Hint: "Who is pinged for each priority."}
	for _, o := range priorities {
		priority := mess.Priority(o.Value)
		pings := field{Key: "mention." + o.Value, Label: o.Label, Values: c.Mention[priority], Options: []option{{"here", "@here"}, {"everyone", "@everyone"}}}
		g.Fields = append(g.Fields, a.fields(pings, func(who []string) {
			if len(who) > 0 {
				c.Mention = with(c.Mention, priority, who)
			} else if len(c.Mention[priority]) > 0 { // An empty list is a choice too, and stays.
				delete(c.Mention, priority)
			}
		})...)
	}
	return g
}

// maxOffered keeps a form short where there are hundreds of roles, or of people.
const maxOffered = 20

// fields edit a list of roles and people: the first of each are ticked, and any other is typed.
func (a audience) fields(picks field, save func([]string)) []field {
	for _, some := range [][]option{a.roles, a.people} {
		for i, o := range some {
			if i < maxOffered || picks.Has(o.Value) {
				picks.Options = append(picks.Options, o)
			}
		}
	}
	var who []string
	picks.Kind, picks.set = someOf, func(f field) { who = f.Values }
	return []field{picks, {Key: picks.Key + "/more", Label: "Others", Example: "a role's name, user:ID", Hint: a.hint, set: func(f field) {
		for _, typed := range commas(f.Value()) {
			who = append(who, a.role(typed))
		}
		save(who)
	}}}
}

// role returns the only role with a name, or else what was typed. People are never found by
// name, as anyone can take another's.
func (a audience) role(typed string) string {
	found := slices.DeleteFunc(slices.Clone(a.roles), func(o option) bool {
		return !strings.EqualFold(o.Label, "@"+strings.TrimPrefix(typed, "@"))
	})
	if len(found) == 1 {
		return found[0].Value
	}
	return typed
}
