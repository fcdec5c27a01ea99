package requests

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"messrelay/mess"
	"messrelay/relay/internal/call"
	"messrelay/store"
)

// changeMark is a thread's place among those ordered by their latest change.
type changeMark struct {
	updated time.Time
	ref     mess.Ref
}

func markOf(r store.Record) changeMark { return changeMark{r.Thread.Updated, r.Thread.Ref} }

func (a changeMark) compare(b changeMark) int {
	return cmp.Or(b.updated.Compare(a.updated), cmp.Compare(b.ref, a.ref))
}

func latestChangeFirst(a, b store.Record) int { return markOf(a).compare(markOf(b)) }

func (a changeMark) cursor() string {
	return base64.RawURLEncoding.EncodeToString([]byte(a.updated.UTC().Format(time.RFC3339Nano) + " " + string(a.ref)))
}

func readChangeMark(cursor string) (changeMark, error) {
	text, notBase64 := base64.RawURLEncoding.DecodeString(cursor)
	at, ref, _ := strings.Cut(string(text), " ")
	updated, notTime := time.Parse(time.RFC3339Nano, at)
	if notBase64 != nil || notTime != nil {
		return changeMark{}, mess.Refuse(mess.Invalid, "%.40q is not a cursor of this list; pass the one that its last page gave, or none", cursor)
	}
	return changeMark{updated, mess.Ref(ref)}, nil
}

// visibleByChange is Visible, but latest change first. No store keeps that order,
// so it reads every match, and holds only two pages at a time.
func (s Service) visibleByChange(ctx context.Context, q store.Query) (page []store.Record, next string, err error) {
	var last changeMark
	if q.Cursor != "" {
		if last, err = readChangeMark(q.Cursor); err != nil {
			return nil, "", err
		}
	}
	shown := func(r store.Record) bool { return last.ref != "" && markOf(r).compare(last) <= 0 }
	limit := q.Limit
	for q.Cursor, q.Limit = "", call.LargestPage; ; {
		var records []store.Record
		if records, q.Cursor, err = s.Visible(ctx, q); err != nil {
			return nil, "", err
		}
		page = append(page, slices.DeleteFunc(records, shown)...)
		slices.SortFunc(page, latestChangeFirst)
		if len(page) > limit {
			page, next = page[:limit], markOf(page[limit-1]).cursor()
		}
		if q.Cursor == "" {
			return page, next, nil
		}
	}
}
