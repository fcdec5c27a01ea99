package relay

import (
	"cmp"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

func (t *running) views(records []store.Record) []View {
	views := make([]View, len(records))
	for i, r := range records {
		views[i] = t.view(r)
	}
	return views
}

// view leaves out the held messages, which Session.view adds for those who may read them.
func (t *running) view(r store.Record) View {
	v := View{Thread: r.Thread, Revision: r.Revision, Unread: r.Unread(), Withheld: withheld(r), Problems: t.fileProblemsOf(r)}
	v.requestHeld = r.Held() && !r.Thread.Status.Final()
	v.ApprovalRequired = v.requestHeld
	for _, d := range r.Deliveries {
		delivery := Delivery{Destination: d.Destination, State: d.State, Problem: d.Problem, URL: d.Post.URL, Posted: d.Post.ID != ""}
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
		for _, problem := range slices.Compact([]string{delivery.Problem, linkProblem, t.intake.Doubt(r.Thread.Ref, d)}) {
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
	case r.Thread.Status != mess.Pending:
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
