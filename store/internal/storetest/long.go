package storetest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// replying adds a person's nth reply to a record, with all that the relay notes of one.
func replying(to mess.Ref, n int, words string) store.Write {
	return editing(to, func(r store.Record) (_ store.Record, err error) {
		id, m := fmt.Sprint("reply/", to, "/", n), mess.Message{
			From: mess.Actor{ID: "ana"}, Received: at(10 + n), Items: []mess.Item{mess.ResponseItem(mess.Text(words))},
		}
		r.Thread, err = mess.Apply(r.Thread, m, mess.ExecutorRole)
		r.Aliases = append(r.Aliases, id)
		r.Sources = append(r.Sources, store.Source{Destination: "chores", Reply: id, Received: m.Received})
		r.Deliveries = slices.Clone(r.Deliveries)
		r.Deliveries[0].Heard = append(r.Deliveries[0].Heard, id)
		return r, err
	})
}

func editing(ref mess.Ref, edit func(store.Record) (store.Record, error)) store.Write {
	return store.Write{Refs: []mess.Ref{ref}, Decide: func(read store.Snapshot) (store.Change, error) {
		r, err := edit(read.Records[ref])
		return store.Change{Put: []store.Record{r}}, err
	}}
}

func posted(serial int) store.Record {
	r := pending(serial)
	r.Deliveries = []store.Delivery{{Destination: "chores", State: store.Delivered}}
	return r
}

func longThread(s *subject) {
	s.put(posted(1))
	replies := 0
	// Reopening empties the cache, so each read and the next write start from the disk.
	grow := func(what string, first store.Write) {
		want := s.commit(first).Records[0]
		for range 2 {
			s.reopen()
			equal(s, what, s.get(ref(1)), want)
			s.reopen()
			for range 8 {
				replies++
				want = s.commit(replying(ref(1), replies, strings.Repeat("word ", 200))).Records[0]
			}
		}
		equal(s, what+", and more replies", s.get(ref(1)), want)
	}
	grow("a first reply", replying(ref(1), 0, "hunter2"))
	grow("an early reply erased", editing(ref(1), func(r store.Record) (_ store.Record, err error) {
		r.Thread, err = mess.EraseMessage(r.Thread, r.Thread.Messages[1].ID, mess.Exchange, at(100))
		return r, err
	}))
	grow("another card put first", editing(ref(1), func(r store.Record) (store.Record, error) {
		r.Deliveries = append([]store.Delivery{{Destination: "urgent", Heard: []string{"other"}}}, r.Deliveries...)
		return r, nil
	}))

	want := s.get(ref(1))
	items, _ := s.dump()
	s.ok(s.store.Load(s.Context(), loading(items, nil)))
	s.reopen()
	equal(s, "after a load", s.get(ref(1)), want)

	s.commit(dropping(ref(1)))
	s.put(posted(1))
	grow("a new thread under a dropped one's ref", replying(ref(1), 0, "again"))
}

// Append grows threads to 1,000 replies, and compares what the first and the last
// hundred cost, mess.Apply included.
func Append(b *testing.B, s store.Store) {
	const replies, sample = 1000, 100
	commit := func(w store.Write) time.Duration {
		began := time.Now()
		if _, err := s.Commit(b.Context(), "home", w); err != nil {
			b.Fatal(err)
		}
		return time.Since(began)
	}
	var first, last []time.Duration
	for serial := 1; b.Loop(); serial += 2 {
		commit(writing(store.Change{Put: []store.Record{posted(serial), posted(serial + 1)}}))
		for n := range replies - sample {
			commit(replying(ref(serial), n, "Still looking"))
		}
		// These go in turns, since a machine's speed changes from second to second.
		for n := range sample {
			first = append(first, commit(replying(ref(serial+1), n, "Still looking")))
			last = append(last, commit(replying(ref(serial), replies-sample+n, "Still looking")))
		}
	}
	median := func(all []time.Duration) float64 {
		slices.Sort(all)
		return all[len(all)/2].Seconds() * 1000
	}
	b.ReportMetric(median(first), "ms/early")
	b.ReportMetric(median(last), "ms/late")
	b.ReportMetric(median(last)/median(first), "late/early")
}
