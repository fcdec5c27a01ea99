package requests

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"messrelay/mess"
	"messrelay/relay/internal/call"
	"messrelay/store"
)

// QueryAnswer answers a query item. Type says which other field is set.
type QueryAnswer struct {
	// Type is "status", "capabilities" or "executors".
	Type    string  `json:"type"`
	Page    Page    `json:"page,omitzero"`
	Catalog Catalog `json:"catalog,omitzero"`
}

// query is a query item that has been checked.
type query struct {
	kind   string
	re     []string
	filter Query
	tags   []string
}

func (s Service) readQueries(bodies []mess.Value) ([]query, error) {
	var queries []query
	for _, body := range bodies {
		q, err := s.readQuery(body)
		if err != nil {
			return nil, fmt.Errorf("query: %w", err)
		}
		queries = append(queries, q)
	}
	return queries, nil
}

func (s Service) readQuery(body mess.Value) (q query, err error) {
	filter := body.Get("filter")
	q = query{
		kind: strings.ToLower(body.Get("type").Scalar()),
		re:   slices.Concat(filter.Get("re").Strings(), body.Get("re").Strings()),
		tags: filter.Get("tags").Strings(),
	}
	if !slices.Contains([]string{"status", "capabilities", "executors"}, q.kind) {
		return q, mess.Refuse(mess.Invalid, "its type must be status, capabilities or executors")
	}
	q.filter.Executor, q.filter.Cursor = filter.Get("executor").Scalar(), filter.Get("cursor").Scalar()
	for _, name := range filter.Get("status").Strings() {
		status, err := mess.ParseStatus(name)
		if err != nil {
			return q, err
		}
		q.filter.Statuses = append(q.filter.Statuses, status)
	}
	if since := filter.Get("since").Scalar(); since != "" {
		if ago, notDuration := mess.ParseDuration(since); notDuration == nil {
			q.filter.Since = s.Now().Add(-ago)
		} else {
			q.filter.Since, err = mess.ParseTime(since, s.Config.Zone)
		}
	}
	if len(q.filter.Statuses) == 0 && q.filter.Since.IsZero() {
		q.filter.Set = store.Active
	}
	return q, err
}

func (s Service) answer(ctx context.Context, q query) (QueryAnswer, error) {
	answer := QueryAnswer{Type: q.kind}
	if q.kind != "status" {
		catalog, err := s.Catalog(ctx, struct{}{})
		answer.Catalog = catalog.narrowed(q)
		return answer, err
	}
	if len(q.re) == 0 {
		var err error
		answer.Page, err = s.list(ctx, q.filter)
		return answer, err
	}
	answer.Page.Threads = []View{}
	filter := store.Query{Statuses: q.filter.Statuses, Executor: q.filter.Executor, Since: q.filter.Since}
	for _, name := range q.re[:min(len(q.re), call.DefaultPage)] {
		switch r, _, err := s.Resolve(ctx, name); {
		case mess.CodeOf(err) != "":
			// The rest of the message is stored by now, so this cannot refuse it.
			answer.Page.Problems = append(answer.Page.Problems, err.Error())
		case err != nil:
			return answer, err
		case filter.Matches(r):
			answer.Page.Threads = append(answer.Page.Threads, s.view(r))
		}
	}
	return answer, nil
}

func (c Catalog) narrowed(q query) Catalog {
	c.Capabilities = mess.WithTags(c.Capabilities, q.tags...)
	c.Executors = slices.DeleteFunc(slices.Clone(c.Executors), func(p mess.Profile) bool {
		able := slices.ContainsFunc(c.Capabilities, func(capability mess.Capability) bool { return slices.Contains(p.Capabilities, capability.ID) })
		return q.filter.Executor != "" && p.ID != q.filter.Executor || len(q.tags) > 0 && !able
	})
	return c
}
