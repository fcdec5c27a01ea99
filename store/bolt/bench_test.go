package bolt

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"messrelay/mess"
	"messrelay/store"
	"messrelay/store/internal/storetest"
)

const (
	home      = store.Tenant("home")
	day       = "2026-03-14"
	stillOpen = 10
)

var noon = time.Date(2026, time.March, 14, 12, 0, 0, 0, time.UTC)

func request(serial int) store.Record {
	created := noon.Add(time.Duration(serial) * time.Millisecond)
	body := mess.Map().WithText("intent", "Is the garage door closed?").
		With("context", mess.Texts("Rain is on the way, and the sensor has been quiet since noon.")).
		With("response_hint", mess.Texts("text", "image"))
	return store.Record{
		Thread: mess.Open(mess.NewRef(day, serial), mess.Message{
			From: mess.Actor{ID: "house-agent"}, Received: created, Items: []mess.Item{{Kind: mess.RequestKind, Body: body}},
		}),
		Revision:   1,
		Aliases:    []string{"last", fmt.Sprint("card/", serial)},
		WakeAt:     created.Add(time.Hour),
		Deliveries: []store.Delivery{{Destination: "chores", State: store.Queued, Queued: created}},
	}
}

func creating() store.Write {
	return store.Write{Day: day, Decide: func(read store.Snapshot) (store.Change, error) {
		return store.Change{Put: []store.Record{request(read.NextSerial)}}, nil
	}}
}

// fill stores requests, of which all but the last few are finished and read.
func fill(t testing.TB, s *Store, count int) {
	var batch []store.Record
	for serial := 1; serial <= count; serial++ {
		r := request(serial)
		if serial <= count-stillOpen {
			r.Thread.Status, r.Read, r.WakeAt, r.Deliveries = mess.Completed, 1, time.Time{}, nil
		}
		if batch = append(batch, r); len(batch) == 1000 || serial == count {
			_, err := s.Commit(t.Context(), home, changing(store.Change{Put: batch}))
			ok(t, err)
			batch = nil
		}
	}
}

// indexedReads need none of the finished records of a filled store.
func indexedReads(ctx context.Context, s *Store, count int) map[string]func() error {
	list := func(q store.Query) func() error {
		return func() error { _, _, err := s.List(ctx, home, q); return err }
	}
	serial := changing(store.Change{})
	serial.Day = day
	return map[string]func() error{
		"open":        list(store.Query{Set: store.Open}),
		"active":      list(store.Query{Set: store.Active}),
		"undelivered": list(store.Query{Set: store.Undelivered}),
		"pending":     list(store.Query{Statuses: []mess.Status{mess.Pending}}),
		"stem":        list(store.Query{Stem: mess.NewRef(day, count)}),
		"newest":      list(store.Query{Limit: 5}),
		"changes":     func() error { _, err := s.Changes(ctx, home, store.Seq(count-stillOpen), 0); return err },
		"alarms":      func() error { _, err := s.Alarms(ctx, home, 0); return err },
		"usage":       func() error { _, err := s.Usage(ctx, home); return err },
		"serial":      func() error { _, err := s.Commit(ctx, home, serial); return err },
	}
}

func BenchmarkAppend(b *testing.B) { storetest.Append(b, open(b, b.TempDir())) }

func BenchmarkCommit(b *testing.B) {
	for _, writers := range []int{1, 64} {
		b.Run(fmt.Sprint(writers, " writers"), func(b *testing.B) {
			s := open(b, b.TempDir())
			var started atomic.Int64
			var all sync.WaitGroup
			b.ResetTimer()
			for range writers {
				all.Go(func() {
					for n := started.Add(1); n <= int64(b.N); n = started.Add(1) {
						w := creating()
						w.Key, w.KeyExpires = fmt.Sprint(n), noon
						if _, err := s.Commit(b.Context(), home, w); err != nil {
							b.Error(err)
						}
					}
				})
			}
			all.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "commits/s")
		})
	}
}

func BenchmarkRead(b *testing.B) {
	for _, count := range []int{100, 100_000} {
		b.Run(fmt.Sprint(count, " threads"), func(b *testing.B) {
			s := open(b, b.TempDir())
			fill(b, s, count)
			reads := indexedReads(b.Context(), s, count)
			reads["unindexed"] = func() error {
				_, _, err := s.List(b.Context(), home, store.Query{Text: "nowhere"})
				return err
			}
			for name, read := range reads {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						if err := read(); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		})
	}
}
