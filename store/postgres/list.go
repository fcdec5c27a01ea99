package postgres

import (
	"context"
	"encoding/binary"
	"strings"

	"github.com/jackc/pgx/v5"

	"messrelay/store"
	"messrelay/store/internal/backend"
)

// listStep is the most records that one statement reads.
const listStep = 500

// List implements store.Store. SQL narrows the records down, and Query.Matches
// has the last word.
func (s *Store) List(ctx context.Context, tenant store.Tenant, q store.Query) (page []store.Record, next string, err error) {
	end, err := backend.ReadCursor(q)
	if err != nil {
		return nil, "", err
	}
	step := listStep
	if q.Limit > 0 && q.Text == "" {
		step = min(step, q.Limit+1)
	}
	for {
		from, args := candidates(tenant, q, end, step)
		records, err := s.records(ctx, from, args)
		if err != nil {
			return nil, "", err
		}
		for _, r := range records {
			switch {
			case !q.Matches(r):
			case backend.Full(len(page), q.Limit):
				return page, backend.CursorAfter(q, page[len(page)-1]), nil
			default:
				page = append(page, r)
			}
		}
		if len(records) < step {
			return page, "", nil
		}
		end = backend.Position(q, records[step-1])
	}
}

var setConditions = map[store.Set]string{
	store.Open: "open", store.Finished: "NOT open", store.Active: "active", store.Undelivered: "undelivered", store.Stuck: "stuck",
}

// candidates selects, last first, the records below end that may match.
func candidates(tenant store.Tenant, q store.Query, end []byte, limit int) (string, pgx.NamedArgs) {
	conditions := []string{"tenant = @tenant"}
	where := func(wanted bool, condition string) {
		if wanted {
			conditions = append(conditions, condition)
		}
	}
	where(setConditions[q.Set] != "", setConditions[q.Set])
	where(q.Kind != store.AnyKind, "kind = @kind")
	order, last := "position", any(end)
	if q.BySeq {
		order = "seq"
		if len(end) > 0 {
			last = int64(binary.BigEndian.Uint64(end))
		}
	}
	where(len(end) > 0, order+" < @end")
	where(q.Stem != "", "ref >= @stem AND ref < @past_stem")
	where(q.Requestor != "", "requestor = @requestor")
	where(q.Executor != "", "executor = @executor")
	where(len(q.Statuses) > 0, "status = ANY(@statuses)")
	where(backend.OnlyOpen(q), "open")
	where(!q.Since.IsZero(), "updated >= @since")
	return "FROM threads WHERE " + strings.Join(conditions, " AND ") + " ORDER BY " + order + " DESC LIMIT @limit", pgx.NamedArgs{
		"tenant": tenant, "end": last, "stem": []byte(q.Stem), "past_stem": past(string(q.Stem) + "-"), "requestor": []byte(q.Requestor),
		"executor": []byte(q.Executor), "statuses": q.Statuses, "since": q.Since, "kind": string(q.Kind), "limit": limit,
	}
}
