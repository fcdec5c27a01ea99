package requests

import (
	"cmp"
	"slices"
	"time"

	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/relay/internal/call"
	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/routing"
	"messrelay/store"
)

// View is a thread as it stands.
type View struct {
	Thread mess.Thread `json:"thread"`
	// Revision counts the thread's changes, from 1.
	Revision int `json:"revision"`
	mess.Result
	// Unread is set on a finished thread until its agent reads it by ref.
	Unread bool `json:"unread,omitempty"`
	// Deliveries is empty where only the web inbox shows the request.
	Deliveries []Delivery `json:"deliveries,omitempty"`
	// Withheld says what the request waits for before anyone sees it.
	Withheld string `json:"withheld,omitempty"`
	// ApprovalRequired is set while the request, or one of Held, waits for an admin.
	ApprovalRequired bool `json:"approval_required,omitempty"`
	requestHeld      bool
	// Held is shown only to its sender and to those who may judge it.
	Held []HeldMessage `json:"held,omitempty"`
	// Unmatched says that nobody is known to have what the request requires.
	Unmatched string `json:"unmatched,omitempty"`
	// DeclinedBy holds those who have declined it and left it open for others.
	DeclinedBy []string `json:"declined_by,omitempty"`
	// Problems say what keeps it from people or from a mirror, each with its fix.
	Problems []string `json:"problems,omitempty"`
}

// Delivery is how far one card has got.
type Delivery struct {
	Destination string              `json:"destination"`
	State       store.DeliveryState `json:"state"`
	Problem     string              `json:"problem,omitempty"`
	URL         string              `json:"url,omitempty"`
	// Posted is set once the card stands. State is then about bringing it up to date.
	Posted bool `json:"posted,omitempty"`
	// Reason says why routing holds the card back. Until is when that ends, or
	// zero if it never will.
	Reason string    `json:"reason,omitempty"`
	Until  time.Time `json:"until,omitzero"`
}

// view is a record as the caller may see it.
func (s Service) view(r store.Record) View {
	v := View{Thread: r.Thread, Revision: r.Revision, Result: r.Thread.Result(), Unread: r.Unread(), Withheld: withheld(r), Problems: s.FileProblemsOf(r)}
	v.requestHeld = r.AwaitingApproval() && !r.Thread.Status.Final()
	v.ApprovalRequired = v.requestHeld
	for _, d := range r.Deliveries {
		delivery := Delivery{Destination: d.Destination, State: d.State, Problem: d.Problem, URL: d.Post.URL, Posted: d.Post.ID != ""}
		linkProblem, about := "", d.Destination+": "
		switch to := s.Destination(d.Destination); {
		case d.Vouched && to != nil && to.OneWay() == nil && planner.WantsCard(r.Thread):
			delivery.Problem = unplacedProblem(r.Thread.Ref)
		case d.State == store.Delivered && r.Thread.Status.Final(), r.Webhook.URL != "":
		case to == nil:
			delivery.Problem, about = d.Destination+" is no longer in the config; put it back, or answer in the web inbox", ""
		default:
			if d.Post.ID == "" {
				delivery.Problem = cmp.Or(to.Problem(), d.Problem)
			}
			linkProblem = to.Status().Problem
		}
		v.Deliveries = append(v.Deliveries, delivery)
		for _, problem := range slices.Compact([]string{delivery.Problem, linkProblem, s.Intake.MissedReplies(r.Thread, d)}) {
			if problem != "" {
				v.Problems = append(v.Problems, about+problem)
			}
		}
	}
	return s.withHeld(s.withRouting(v, r), r)
}

func unplacedProblem(ref mess.Ref) string {
	return "replies to the card are not heard until someone clicks it, or runs `mess-relay deliveries " + string(ref) + " --arrived --link URL`"
}

func withheld(r store.Record) string {
	switch {
	case r.Kind == store.Note && len(r.Deliveries) == 0 && !r.WakeAt.IsZero():
		return "until " + r.WakeAt.Format(time.RFC3339) + ", when quiet hours end"
	case r.Thread.Status != mess.Pending:
	case r.AwaitingApproval() && len(r.AdminApprovals) > 0:
		return "until more admins than " + mess.Approvers(mess.Count(r.AdminApprovals)) + " approve it"
	case r.AwaitingApproval():
		return "until an admin approves it"
	case r.Untied:
		return "until the files that came with it have been read"
	case len(r.Needs) > 0:
		return "until the end of " + plaintext.Join(r.Needs, " and ")
	case r.Announced.IsZero():
		return "until " + r.Thread.Request().NotBefore.Format(time.RFC3339)
	}
	return ""
}

// withRouting adds to a view who has yet to be asked, and why.
func (s Service) withRouting(v View, r store.Record) View {
	for _, d := range r.Declines {
		if !slices.Contains(v.DeclinedBy, d.By) {
			v.DeclinedBy = append(v.DeclinedBy, d.By)
		}
	}
	plan, ok := s.Plan(r, s.Now())
	if !ok {
		return v
	}
	for _, stop := range planner.Unreached(r, plan) {
		if stop.At.After(stop.Due) && !stop.Due.After(s.Now()) {
			v.Deliveries = append(v.Deliveries, Delivery{Destination: stop.Destination, State: store.Waiting, Reason: "quiet hours", Until: stop.At})
		}
	}
	for _, skip := range plan.Skips {
		if skip.MinPriority != "" {
			v.Deliveries = append(v.Deliveries, Delivery{Destination: skip.Name, State: store.Waiting, Reason: skip.Reason()})
		}
	}
	if plan.Unmatched {
		v.Unmatched = plan.WhyUnmatched(routing.Requires(r.Thread))
	}
	return v
}

func (s Service) views(records []store.Record) []View {
	views := make([]View, len(records))
	for i, r := range records {
		views[i] = s.view(r)
	}
	return views
}

// abridged applies an input's Abridge. It keeps the last message, and all after the Revision seen.
func (v View) abridged(entries, seen int) View {
	if entries > 0 {
		v.Thread = v.Thread.Abridged(entries, max(1, v.Revision-seen))
	}
	return v
}

// Stuck reports whether the outbox has given up one of the thread's cards.
func (v View) Stuck() bool {
	return slices.ContainsFunc(v.Deliveries, func(d Delivery) bool { return store.Delivery{State: d.State}.Stuck() })
}

// ViewOf is a record as the caller may see it, for the other services.
func ViewOf(c *call.Call, r store.Record) View { return Service{c}.view(r) }
