package requests

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/store"
)

// InboxQuery picks a page of a person's inbox.
type InboxQuery struct {
	// Finished lists what has ended, latest change first, in place of what is open or unread.
	Finished bool
	Only     Filter
	// Text searches both, newest first.
	Text string
	// Cursor is an earlier InboxPage's Next.
	Cursor string
	Limit  int
}

// Filter narrows an inbox. The empty one does not.
type Filter string

// The filters.
const (
	OnlyUrgent Filter = "urgent"
	OnlyMine   Filter = "mine"
	OnlyNotes  Filter = "notes"
)

// InboxPage is part of a person's inbox.
type InboxPage struct {
	Items []InboxItem
	Next  string
	// Problems are the tenant's, as in Health.
	Problems []string
}

// InboxItem is a request or a note, as it concerns one person.
type InboxItem struct {
	View
	// NeedsMe is set if the next move may be theirs.
	NeedsMe bool
	// New is set on a note, or an agent's follow-up to a finished thread, until they have seen it.
	New bool
}

// Inbox lists requests and notes for the caller. What is open starts with what needs them soonest.
func (s Service) Inbox(ctx context.Context, q InboxQuery) (page InboxPage, err error) {
	seen, err := s.seen(ctx)
	if err != nil {
		return page, err
	}
	asked := store.Query{Kind: store.AnyKind, Text: q.Text, Cursor: q.Cursor, Limit: q.Limit}
	switch q.Only {
	case OnlyNotes:
		asked.Kind = store.Note
	case OnlyMine:
		asked.Executor = s.Caller.Actor.ID
	}
	var records []store.Record
	switch {
	case q.Text != "":
		records, page.Next, err = s.listed(ctx, asked)
	case q.Finished:
		// The order of writes is one that the store keeps. It is that of changes but for threads
		// that were imported or tidied since, which sorting moves to the end of their page.
		asked.Set, asked.BySeq = store.Finished, q.Only != OnlyNotes
		records, page.Next, err = s.listed(ctx, asked)
		slices.SortFunc(records, latestChangeFirst)
	default:
		records, err = s.openOrNew(ctx, seen)
		records = s.byUrgency(slices.DeleteFunc(records, func(r store.Record) bool {
			return !asked.Matches(r) || s.unlisted(r) || q.Only == OnlyUrgent && r.Thread.Priority != mess.Urgent
		}))
		// The order moves with the clock, so only a count can mark a place in it.
		skipped, _ := strconv.Atoi(q.Cursor)
		if records = records[min(max(skipped, 0), len(records)):]; len(records) > q.Limit {
			records, page.Next = records[:q.Limit], strconv.Itoa(skipped+q.Limit)
		}
	}
	for _, r := range records {
		page.Items = append(page.Items, InboxItem{View: s.view(r), NeedsMe: s.needsCaller(r), New: seen.lacks(r, s.Now())})
	}
	page.Problems = append(s.Problems(true), s.Warnings...)
	return page, err
}

// listed is Visible without what is unlisted. Its pages are full all the same.
func (s Service) listed(ctx context.Context, q store.Query) (page []store.Record, next string, err error) {
	for limit := q.Limit; ; q.Cursor, q.Limit = next, limit-len(page) {
		var records []store.Record
		if records, next, err = s.Visible(ctx, q); err != nil {
			return nil, "", err
		}
		if page = append(page, slices.DeleteFunc(records, s.unlisted)...); next == "" || len(page) == limit {
			return page, next, nil
		}
	}
}

// unlisted reports whether a record stays out of the lists, though the caller may see it.
func (s Service) unlisted(r store.Record) bool {
	t := r.Thread
	return goesToWebhookAlone(r) || t.IsPrompt() && (t.Status.Final() || !t.Request().Permits(s.Caller.Actor))
}

func goesToWebhookAlone(r store.Record) bool { return r.Webhook.URL != "" }

// openOrNew finds its records without reading through the finished ones.
func (s Service) openOrNew(ctx context.Context, seen seen) ([]store.Record, error) {
	const latestNotes = 200
	open, _, err := s.Visible(ctx, store.Query{Kind: store.AnyKind, Set: store.Open})
	if err != nil {
		return nil, err
	}
	ended, _, err := s.Store.List(ctx, s.Name, store.Query{Kind: store.Note, Limit: latestNotes})
	if err != nil {
		return nil, err
	}
	found := map[mess.Ref]bool{}
	for _, r := range open {
		found[r.Thread.Ref] = true
	}
	// A follow-up is in no set, but it has a timer for as long as it is new.
	alarms, err := s.Store.Alarms(ctx, s.Name, 0)
	for _, alarm := range alarms {
		if found[alarm.Ref] {
			continue
		}
		if r, err := s.Store.Get(ctx, s.Name, alarm.Ref); err == nil { // Retention may have just dropped it.
			ended = append(ended, r)
		}
	}
	for _, r := range ended {
		if !found[r.Thread.Ref] && s.Sees(r) && seen.lacks(r, s.Now()) {
			open, found[r.Thread.Ref] = append(open, r), true
		}
	}
	return open, err
}

// needsCaller reports whether the next move may be the caller's.
func (s Service) needsCaller(r store.Record) bool {
	t, me := r.Thread, s.Caller.Actor.ID
	switch {
	case s.Caller.Can(auth.Approve) && (len(r.Waiting()) > 0 || r.AwaitingApproval() && !t.Status.Final()):
		return true
	case t.Status.Final():
		return t.Executor.ID == me || t.Executor.ID == ""
	case t.Status != mess.Pending:
		return t.Executor.ID == me && !t.Status.NeedsAgent()
	}
	declined := slices.ContainsFunc(r.Declines, func(d store.Decline) bool { return d.By == me })
	approved := slices.ContainsFunc(t.Tally().Standing, mess.Approval{By: s.Caller.Actor, Accounts: s.Caller.Accounts(s.Routing())}.SamePerson)
	return withheld(r) == "" && t.Request().Permits(s.Caller.Actor) && !declined && !approved
}

// allowance is how long a request of each priority can wait, if no deadline comes first.
var allowance = map[mess.Priority]time.Duration{mess.Elevated: time.Hour, mess.Normal: 24 * time.Hour, mess.Background: 7 * 24 * time.Hour}

// byUrgency puts first what needs the caller, and within that what can wait least.
func (s Service) byUrgency(records []store.Record) []store.Record {
	type rank struct {
		later      int
		wait, left time.Duration
	}
	now, ranks := s.Now(), map[mess.Ref]rank{}
	for _, r := range records {
		k := rank{wait: allowance[r.Thread.Priority], left: 1<<63 - 1}
		if deadline := r.Thread.Request().Deadline; !deadline.IsZero() && !r.Thread.Status.Final() {
			k.left = max(deadline.Sub(now), time.Second)
			k.wait = min(k.wait, k.left)
		}
		if r.Thread.IsPrompt() { // Its agent can do nothing else meanwhile.
			k.wait = 0
		}
		if !s.needsCaller(r) {
			k.later = 1
		}
		ranks[r.Thread.Ref] = k
	}
	slices.SortFunc(records, func(x, y store.Record) int {
		a, b := ranks[x.Thread.Ref], ranks[y.Thread.Ref]
		return cmp.Or(cmp.Compare(a.later, b.later), cmp.Compare(a.wait, b.wait), cmp.Compare(a.left, b.left), latestChangeFirst(x, y))
	})
	return records
}
