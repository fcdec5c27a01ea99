package requests

import (
	"context"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/call"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// Lookup names a thread to get.
type Lookup struct {
	Ref string `path:"ref" op:"ref"`
}

// Get returns a thread.
func (s Service) Get(ctx context.Context, l Lookup) (View, error) {
	r, err := s.Find(ctx, l.Ref)
	if err != nil {
		return View{}, err
	}
	return s.viewWithWarnings(r), nil
}

// Read is Get that also takes the thread off the unread list, if it is the caller's request.
func (s Service) Read(ctx context.Context, l Lookup) (View, error) {
	r, err := s.Find(ctx, l.Ref)
	if err == nil && s.Caller.Can(auth.Write) && r.Unread() && r.Thread.Requestor == s.Caller.Actor.ID {
		r, err = s.Update(ctx, r.Thread.Ref, func(r store.Record) (store.Record, error) {
			if !r.Unread() {
				return r, planner.ErrUnchanged
			}
			r.Read = r.Revision
			return r, nil
		})
	}
	if err != nil {
		return View{}, err
	}
	return s.viewWithWarnings(r), nil
}

func (s Service) viewWithWarnings(r store.Record) View {
	v := s.view(r)
	v.Problems = append(v.Problems, s.Warnings...)
	return v
}

// Query picks threads, which come newest first. Its zero fields pick all.
type Query struct {
	Set      store.Set     `query:"set"`
	Statuses []mess.Status `query:"status"`
	Executor string        `query:"executor"`
	Since    time.Time     `query:"since"`
	// Text searches refs and everything said.
	Text string `query:"text"`
	// Cursor is an earlier Page's Next.
	Cursor string `query:"cursor"`
	// Limit is 50 unless given, and at most 200.
	Limit int `query:"limit"`
	// Wait is how long to wait, at most call.MaxWait, while nothing matches.
	Wait time.Duration `query:"wait" op:"timeout"`
	// Notes lists those too, beside requests.
	Notes bool `query:"notes"`
	// ByChange puts the latest change first. It reads every thread that matches.
	ByChange bool `query:"by_change"`
}

// Page is part of a list.
type Page struct {
	Threads []View `json:"threads"`
	Next    string `json:"next,omitempty"`
	// Problems are the tenant's, as in Health.
	Problems []string `json:"problems,omitempty"`
}

// filter is the part of a query that says which threads match, but for its Text,
// which is too slow to try on each change.
func (q Query) filter() store.Query {
	kind := store.Request
	if q.Notes || q.Set == store.Open { // Prompts are listed only while they are open.
		kind = store.AnyKind
	}
	return store.Query{Kind: kind, Set: q.Set, Statuses: q.Statuses, Executor: q.Executor, Since: q.Since}
}

// List returns a page as soon as something matches, or the query's wait is over.
func (s Service) List(ctx context.Context, q Query) (page Page, err error) {
	if q.Wait <= 0 {
		return s.list(ctx, q)
	}
	err = s.Await(ctx, q.Wait, "", q.filter().Matches, func() (done bool, err error) {
		page, err = s.list(ctx, q)
		return len(page.Threads) > 0, err
	})
	return page, err
}

func (s Service) list(ctx context.Context, q Query) (Page, error) {
	read := s.Visible
	if q.ByChange {
		read = s.visibleByChange
	}
	asked := q.filter()
	asked.Text, asked.Cursor, asked.Limit = strings.TrimSpace(q.Text), q.Cursor, call.PageSize(q.Limit)
	records, next, err := read(ctx, asked)
	if err != nil {
		return Page{}, err
	}
	return Page{Threads: s.views(records), Next: next, Problems: append(s.Problems(!s.Confined()), s.Warnings...)}, nil
}
