package console

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"messrelay/config"
	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/relay/admin"
)

type routingPage struct{ Routes, More []item }

func (v visit) showRouting() error {
	s, page := v.view.Settings, routingPage{}
	for i, r := range s.Routes {
		about := "Asks " + strings.Join(r.To, ", ")
		for _, step := range r.Escalate {
			about += "; after " + step.After + ", " + strings.Join(step.To, ", ")
		}
		page.Routes = append(page.Routes, item{URL: fmt.Sprint(root, "/routes/", i+1), Title: fmt.Sprint(i+1, ". ", describe(r.Match)), About: about})
	}
	held := "No request waits for an admin"
	if n := len(s.Approval.Hold); n > 0 {
		held = "Requests that fit " + plaintext.Count(n, "rule") + " wait for an admin"
	}
	page.More = []item{
		{URL: root + "/trial", Title: trialTitle, About: "Try a request without sending it"},
		{URL: root + "/approval", Title: "Approval", About: held},
	}
	return v.render(http.StatusOK, "routing", page)
}

func describe(m config.MatchSettings) string {
	if picksAll(m) {
		return "Every request"
	}
	words := "Requests"
	if m.MinPriority != "" {
		words += " of " + string(m.MinPriority) + " priority"
	}
	if m.MinPriority != "" && m.MinPriority != mess.Urgent {
		words += " or above"
	}
	if len(m.Agents) > 0 {
		words += " from " + strings.Join(m.Agents, " or ")
	}
	if len(m.Capabilities) > 0 {
		words += " that require " + strings.Join(m.Capabilities, " or ")
	}
	return words
}

func picksAll(m config.MatchSettings) bool {
	return m.MinPriority == "" && len(m.Agents)+len(m.Capabilities) == 0
}

// matchFields puts its keys between a prefix and a suffix.
func matchFields(m *config.MatchSettings, prefix, suffix string) []field {
	return []field{
		priorityField(&m.MinPriority, prefix+"min_priority"+suffix, "Priority"),
		many(&m.Agents, field{Key: prefix + "agent" + suffix, Label: "From the agents", Empty: "Any", Half: true}),
		many(&m.Capabilities, field{Key: prefix + "capability" + suffix, Label: "Requiring any of", Empty: "Anything", Half: true}),
	}
}

// targets are the channels and people that can be asked.
func (v visit) targets() (all []option) {
	s := v.view.Settings
	for _, name := range sorted(s.Channels) {
		if s.Channels[name].Room == "" && name != s.Approval.Channel {
			all = append(all, option{name, "#" + name})
		}
	}
	for _, id := range sorted(s.Executors) {
		person := s.Executors[id]
		all = append(all, option{id, cmp.Or(person.Name, id)})
		for _, platform := range sorted(person.Accounts) {
			if len(person.Accounts) > 1 {
				all = append(all, option{config.DirectName(id, platform), cmp.Or(person.Name, id) + " on " + v.opts.Drivers.Named(string(platform)).Title})
			}
		}
	}
	return all
}

func editRoute(v visit, view *admin.SettingsView, number string) (editor, error) {
	s, e := &view.Settings, editor{Title: "Add a route", path: at("routes.")}
	var r config.RouteSettings
	others := slices.Clone(s.Routes)
	// No request would reach a new route behind one that takes them all.
	index := slices.IndexFunc(append(slices.Clone(others), r), func(r config.RouteSettings) bool { return picksAll(r.Match) })
	if number != newItem {
		n, err := strconv.Atoi(number)
		if err != nil || n < 1 || n > len(others) {
			return editor{}, errNoItem
		}
		index, r, others = n-1, s.Routes[n-1], slices.Delete(others, n-1, n)
		e.Title, e.Removal, e.remove = "Route "+number, "Remove this route", func() { s.Routes = others }
	}
	place := field{Key: "_place", Label: "Tried", Kind: oneOf, Values: []string{strconv.Itoa(index)}, Options: []option{{"0", "First"}}, Hint: "The first route that matches is used."}
	for i, other := range others {
		place.Options = append(place.Options, option{strconv.Itoa(i + 1), "After: " + describe(other.Match)})
	}
	place.set = func(f field) {
		index = max(0, slices.IndexFunc(f.Options, func(o option) bool { return f.Has(o.Value) }))
	}

	targets := v.targets()
	e.Form.Groups = []group{
		{Heading: "Which requests", Fields: append(matchFields(&r.Match, "match.", ""), place)},
		{Fields: []field{many(&r.To, field{Key: "to", Label: "Ask", Kind: someOf, Options: targets})}},
	}
	steps := append(slices.Clone(r.Escalate), config.StepSettings{})
	for i := range steps {
		g := group{Heading: fmt.Sprint("Escalation step ", i+1), Hint: "To drop the step, clear both.", Folded: true, Fields: []field{
			one(&steps[i].After, field{Key: fmt.Sprint("escalate.after/", i), Label: "If unclaimed after", Example: "30m", Hint: "Counted from when the request first went out."}),
			many(&steps[i].To, field{Key: fmt.Sprint("escalate.to/", i), Label: "Also ask", Kind: someOf, Options: targets}),
		}}
		if i == len(r.Escalate) {
			g.Heading, g.Hint = "Add an escalation step", ""
		}
		e.Form.Groups = append(e.Form.Groups, g)
	}
	e.Form.Groups = append(e.Form.Groups, group{Heading: "Reminders", Folded: true, Hint: "Empty means as under Settings, and off means never.", Fields: timingFields(&r.TimingSettings)})
	e.save = func() error {
		r.Escalate = slices.DeleteFunc(steps, func(step config.StepSettings) bool { return step.After == "" && step.To == nil })
		s.Routes = slices.Insert(others, index, r)
		return nil
	}
	return e, nil
}

func editApproval(_ visit, view *admin.SettingsView, _ string) (editor, error) {
	a := &view.Settings.Approval
	all, needed := slices.ContainsFunc(a.Hold, picksAll), strconv.Itoa(max(a.Approvals, 1))
	channel := field{Key: "channel", Label: "Approve in", Kind: oneOf, Options: []option{{"", "The inbox"}}, Hint: "A channel for approvals gets no other cards. Keep it private."}
	for _, name := range sorted(view.Settings.Channels) {
		if c := view.Settings.Channels[name]; c.Connection != "" && c.Room == "" {
			channel.Options = append(channel.Options, option{name, "The inbox or #" + name})
		}
	}
	count := field{Key: "approvals", Label: "Approved by", Kind: oneOf}
	for n := 1; n <= mess.MaxApprovals; n++ {
		count.Options = append(count.Options, option{strconv.Itoa(n), plaintext.Count(n, "admin")})
	}
	e := editor{
		Title: "Approval", Intro: "A request that fits any rule is hidden until an admin approves it.", path: at("approval."),
		Form: formOf(flag(&all, field{Key: "_all", Label: "Hold every request"})),
	}
	rules := append(slices.DeleteFunc(slices.Clone(a.Hold), picksAll), config.MatchSettings{})
	for i := range rules {
		g := group{Heading: fmt.Sprint("Rule ", i+1), Hint: "To drop the rule, clear its fields.", Fields: matchFields(&rules[i], "hold.", fmt.Sprint("/", i))}
		if i == len(rules)-1 {
			g.Heading, g.Hint, g.Folded = "Add a rule", "", i > 0
		}
		e.Form.Groups = append(e.Form.Groups, g)
	}
	e.Form.Groups = append(e.Form.Groups, group{Fields: []field{one(&a.Channel, channel), one(&needed, count)}})
	e.save = func() error {
		a.Approvals, _ = strconv.Atoi(needed) // What cannot be read becomes 0, which counts as 1.
		if a.Hold = slices.DeleteFunc(rules, picksAll); all {
			a.Hold = append(a.Hold, config.MatchSettings{})
		}
		if len(a.Hold) == 0 && a.Channel != "" {
			return mess.Refuse(mess.Invalid, "channel: no rule holds anything, so this channel would get ordinary cards; add a rule, or choose the inbox")
		}
		if len(a.Hold) == 0 {
			*a = config.ApprovalSettings{}
		}
		return nil
	}
	return e, nil
}
