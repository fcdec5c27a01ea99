package relay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/action"
	"messrelay/relay/internal/ledger"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
	"messrelay/templates"
)

func (t *running) views(records []store.Record) []View {
	views := make([]View, len(records))
	for i, r := range records {
		views[i] = t.view(r)
	}
	return views
}

func (t *running) view(r store.Record) View {
	v := View{Thread: r.Thread, Revision: r.Revision, Unread: r.Unread(), Withheld: withheld(r), Problems: t.fileProblemsOf(r)}
	v.ApprovalRequired = r.Held() && !r.Thread.Status.Final()
	for _, d := range r.Deliveries {
		delivery := Delivery{Destination: d.Destination, State: d.State, Problem: d.Problem, URL: d.Post.URL}
		linkProblem, about := "", d.Destination+": "
		switch to := t.Destination(d.Destination); {
		case d.Vouched && to != nil && to.OneWay() == nil && ledger.WantsCard(r.Thread):
			delivery.Problem = unplacedProblem(r.Thread.Ref)
		case d.State == store.Delivered && r.Thread.Status.Final(), r.Webhook.URL != "":
		case to == nil:
			delivery.Problem, about = d.Destination+" is no longer in the config; put it back, or answer in the web inbox", ""
		default:
			if d.Post.ID == "" {
				delivery.Problem = cmp.Or(to.Problem(), d.Problem)
			}
			linkProblem = to.Link.Status().Problem
		}
		v.Deliveries = append(v.Deliveries, delivery)
		for _, problem := range slices.Compact([]string{delivery.Problem, linkProblem}) {
			if problem != "" {
				v.Problems = append(v.Problems, about+problem)
			}
		}
	}
	return t.withRouting(v, r)
}

func unplacedProblem(ref mess.Ref) string {
	return "replies to the card are not heard until someone clicks it, or runs `mess-relay deliveries " + string(ref) + " --arrived --link URL`"
}

func withheld(r store.Record) string {
	switch {
	case r.Kind == store.Note && len(r.Deliveries) == 0 && !r.WakeAt.IsZero():
		return "until " + r.WakeAt.Format(time.RFC3339) + ", when quiet hours end"
	case r.Thread.Status != mess.Pending || r.Quiet:
	case r.Held():
		return "until an admin approves it"
	case r.Untied:
		return "until the files that came with it have been read"
	case len(r.Needs) > 0:
		return "until the end of " + joinRefs(r.Needs, " and ")
	case r.Announced.IsZero():
		return "until " + r.Thread.Request().NotBefore.Format(time.RFC3339)
	}
	return ""
}

func health(d *tenant.Destination) Part {
	part := Part{Name: d.Name, Problem: d.Problem(), Warnings: d.Place().Warnings}
	switch status := d.Link.Status(); {
	case status.Problem == "" || status.Problem == part.Problem:
	case !status.Online && part.Problem == "":
		part.Problem = status.Problem
	default:
		part.Warnings = append(slices.Clip(part.Warnings), status.Problem)
	}
	return part
}

// problems leaves out the files' for a confined caller, as they name any thread.
func (s *Session) problems(t *running) []string {
	var problems []string
	for _, d := range t.SortedDestinations() {
		if part := health(d); part.Problem != "" {
			problems = append(problems, part.Name+": "+part.Problem)
		}
	}
	if s.confined(t) {
		return problems
	}
	return append(problems, t.fileProblems()...)
}

// checkPatience is how long a call waits to learn whether a destination works,
// just after the daemon has started.
const checkPatience = 2 * time.Second

// awaitChecks lets a result tell of a wrong token, rather than the next one.
func (t *running) awaitChecks(ctx context.Context, wanted func(*tenant.Destination) bool) {
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	for _, d := range t.Destinations {
		if wanted(d) {
			d.AwaitCheck(ctx)
		}
	}
}

func (s *Session) health(ctx context.Context) (Health, error) {
	t, err := s.tenant()
	if err != nil {
		return Health{}, err
	}
	t.awaitChecks(ctx, (*tenant.Destination).IsChannel)
	h := Health{Tenant: t.Name, Actor: s.caller.Actor, Role: s.caller.Role, ReadOnly: s.caller.ReadOnly, Destinations: []Part{}, Mirrors: []Part{}}
	if !s.confined(t) {
		h.Mirrors = t.mirrorHealth(ctx)
	}
	for _, d := range t.SortedDestinations() {
		h.Destinations = append(h.Destinations, health(d))
	}
	h.Destinations = append(h.Destinations, t.peopleHealth()...)
	return h, nil
}

// Choices lists the buttons of a thread's card, in order.
func Choices(t mess.Thread) []channels.Choice { return action.Choices(t) }

// Present puts a thread in the tenant's words, for a page to show.
func (s *Session) Present(v View) (Presentation, error) {
	t, err := s.tenant()
	if err != nil {
		return Presentation{}, err
	}
	choices := action.Choices(v.Thread)
	p := Presentation{
		Card:  t.Templates.Card(v.Thread, templates.CardOptions{Choices: choices}),
		Forms: map[channels.Choice]channels.Form{},
	}
	if v.ApprovalRequired {
		p.Card, choices = tenant.ApprovalCard(t.Templates, store.Record{Thread: v.Thread, Approval: store.Approval{Required: true}}, ""), nil
	}
	for _, choice := range choices {
		if action.OpensForm(v.Thread, choice) {
			p.Forms[choice] = t.Templates.Form(v.Thread, choice)
		}
	}
	for _, m := range v.Thread.Messages {
		p.Headlines = append(p.Headlines, t.Templates.Headline(v.Thread, m))
	}
	return p, nil
}
