package storetest

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

func changes(s *subject) {
	first := s.put(pending(1), pending(2), pending(3))
	again := s.put(pending(1))[0]
	equal(s, "each record once, at its last change", s.changes(0, 0), numbered(2, 3, 1))
	equal(s, "a limit", s.changes(0, 2), numbered(2, 3))
	equal(s, "after a Seq", s.changes(first[1].Seq, 0), numbered(3, 1))
	equal(s, "after the last", s.changes(again.Seq, 0), nil)
}

func alarms(s *subject) {
	waking := func(serial int, wake time.Time) store.Record {
		r := pending(serial)
		r.WakeAt = wake
		return r
	}
	past, future := at(0).AddDate(-100, 0, 0), at(0).AddDate(500, 0, 0)
	s.put(waking(1, future), waking(2, at(5).In(time.FixedZone("", 9*3600))), waking(3, past), waking(4, at(6)), pending(5))
	equal(s, "earliest first", s.alarms(0), []store.Alarm{
		{Ref: ref(3), At: past}, {Ref: ref(2), At: at(5)}, {Ref: ref(4), At: at(6)}, {Ref: ref(1), At: future},
	})
	equal(s, "a limit", len(s.alarms(2)), 2)

	s.put(waking(1, at(1)), pending(2), pending(3), waking(4, at(6)))
	equal(s, "after moving and clearing", s.alarms(0), []store.Alarm{{Ref: ref(1), At: at(1)}, {Ref: ref(4), At: at(6)}})
}

// queries rewrites records at random, and holds every list to Query.Matches.
func queries(s *subject) {
	random := rand.New(rand.NewPCG(1, 2))
	stored := map[mess.Ref]store.Record{}
	for range 8 {
		batch := map[mess.Ref]store.Record{}
		for range 20 {
			r := randomRecord(random)
			batch[r.Thread.Ref] = r
		}
		s.put(slices.Collect(maps.Values(batch))...)
		maps.Copy(stored, batch)

		for _, q := range []store.Query{
			{}, {Set: store.Open}, {Set: store.Finished}, {Set: store.Active}, {Set: store.Undelivered},
			{Stem: ref(100)}, {Stem: ref(100), Set: store.Open}, {Stem: ref(100) + "-door"},
			{Requestor: "lab-agent"}, {Executor: "ana", Set: store.Active}, {Since: at(3)}, {Text: "TOMATOES water"},
			{Statuses: []mess.Status{mess.Claimed}}, {Statuses: []mess.Status{mess.Pending, mess.Completed}},
			{Statuses: []mess.Status{mess.Claimed}, Set: store.Undelivered},
			{Kind: store.Note}, {Kind: store.Mail, Text: "tomatoes"}, {Kind: store.Note, Set: store.Finished}, {Kind: store.AnyKind},
			{Kind: store.AnyKind, Set: store.Active}, {Kind: store.AnyKind, Set: store.Undelivered}, {Kind: store.AnyKind, Set: store.Stuck},
		} {
			for _, q.Limit = range []int{0, 1, 7} {
				equal(s, fmt.Sprintf("%+v", q), s.allPages(q), matching(stored, q))
			}
		}
		equal(s, "open threads", s.usage().Open, len(matching(stored, store.Query{Set: store.Open})))
	}
}

func randomRecord(random *rand.Rand) store.Record {
	r := pending(0)
	t := &r.Thread
	t.Ref = mess.NewRef(day, pick(random, 1, 2, 3, 4, 5, 6, 100, 101, 1000, 1001), pick(random, "", "door", "door-2", "doors"))
	t.Created = at(random.IntN(4)).Add(pick(random, 0, time.Millisecond))
	t.Updated = at(random.IntN(6))
	t.Status = pick(random, mess.Pending, mess.Claimed, mess.Completed, mess.Cancelled)
	t.Requestor = pick(random, "house-agent", "lab-agent")
	t.Executor.ID = pick(random, "", "ana", "ben")
	t.Intent = pick(random, t.Intent, "Water the tomatoes")
	r.Read = random.IntN(2)
	r.Deliveries = []store.Delivery{{State: pick(random, store.Queued, store.Retry, store.Delivered, store.Failed, store.Uncertain)}}
	if r.Kind = pick(random, store.Request, store.Request, store.Note, store.Mail); r.Kind != store.Request {
		t.Ref, t.Status = mess.Ref(fmt.Sprintf("%s-%d", r.Kind, random.IntN(12))), mess.Completed
	}
	return r
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// matching is what a query must list: newest first, by Created and then by ref.
func matching(stored map[mess.Ref]store.Record, q store.Query) []mess.Ref {
	all := slices.SortedFunc(maps.Values(stored), func(a, b store.Record) int {
		return cmp.Or(b.Thread.Created.Compare(a.Thread.Created), cmp.Compare(b.Thread.Ref, a.Thread.Ref))
	})
	return refs(slices.DeleteFunc(all, func(r store.Record) bool { return !q.Matches(r) }))
}

func (s *subject) allPages(q store.Query) (all []mess.Ref) {
	s.Helper()
	for {
		page, next := s.list(q)
		all = append(all, page...)
		overfull := q.Limit > 0 && len(page) > q.Limit
		if overfull || next != "" && (len(page) != q.Limit || next == q.Cursor) || q.Cursor != "" && len(page) == 0 {
			s.Fatalf("%+v gave %d records and the cursor %q", q, len(page), next)
		}
		if next == "" {
			return all
		}
		q.Cursor = next
	}
}

func paging(s *subject) {
	s.put(pending(1), pending(2), pending(3), pending(4))
	page, next := s.list(store.Query{Set: store.Open, Limit: 2})
	equal(s, "the first page", page, numbered(4, 3))

	finished := pending(3)
	finished.Thread.Status = mess.Completed
	s.put(finished, pending(5))
	page, next = s.list(store.Query{Set: store.Open, Limit: 2, Cursor: next})
	equal(s, "the second, once the cursor's record has left and another has come", page, numbered(2, 1))
	equal(s, "the last cursor", next, "")

	s.put(pending(2))
	equal(s, "the pages by Seq", s.allPages(store.Query{BySeq: true, Limit: 2}), numbered(2, 5, 3, 4, 1))
	equal(s, "those of a set", s.allPages(store.Query{BySeq: true, Set: store.Open, Limit: 1}), numbered(2, 5, 4, 1))

	_, byAge := s.list(store.Query{Limit: 1})
	_, bySeq := s.list(store.Query{BySeq: true, Limit: 1})
	for _, q := range []store.Query{{Cursor: "?"}, {Cursor: "abcd"}, {Cursor: bySeq}, {Cursor: byAge, BySeq: true}} {
		if _, _, err := s.store.List(s.Context(), s.tenant, q); err == nil {
			s.Errorf("%q was taken for a cursor", q.Cursor)
		}
	}
}
