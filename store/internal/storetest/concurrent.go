package storetest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"messrelay/store"
)

const writers = 48

func (s *subject) together(write func(i int) error) {
	s.Helper()
	errs := make([]error, writers)
	var all sync.WaitGroup
	for i := range writers {
		all.Go(func() { errs[i] = write(i) })
	}
	all.Wait()
	s.ok(errors.Join(errs...))
}

// creating adds a request with the day's next serial, and returns its ref.
func creating() store.Write {
	return store.Write{Day: day, Decide: func(read store.Snapshot) (store.Change, error) {
		r := pending(read.NextSerial)
		return store.Change{Put: []store.Record{r}, Result: []byte(r.Thread.Ref)}, nil
	}}
}

// concurrentSerials also shows that a quota cannot be overrun.
func concurrentSerials(s *subject) {
	const quota = writers - 8
	s.together(func(int) error {
		w := creating()
		create := w.Decide
		w.Decide = func(read store.Snapshot) (store.Change, error) {
			if read.Usage.Open >= quota {
				return store.Change{}, nil
			}
			return create(read)
		}
		_, err := s.try(w)
		return err
	})
	var want []int
	for serial := quota; serial > 0; serial-- {
		want = append(want, serial)
	}
	equal(s, "the refs", s.allPages(store.Query{}), numbered(want...))
}

func concurrentKey(s *subject) {
	var firsts atomic.Int32
	s.together(func(int) error {
		w := creating()
		w.Key, w.KeyExpires = "once", at(60)
		committed, err := s.try(w)
		if !committed.Repeated {
			firsts.Add(1)
		}
		equal(s, "the result", string(committed.Result), string(ref(1)))
		return err
	})
	equal(s, "writes that were no repeat", firsts.Load(), 1)
	equal(s, "the refs", s.allPages(store.Query{}), numbered(1))
}

func concurrentUpdates(s *subject) {
	s.put(pending(1))
	s.together(func(int) error {
		_, recordErr := s.try(store.Write{Refs: numbered(1), Decide: func(read store.Snapshot) (store.Change, error) {
			r := read.Records[ref(1)]
			r.Revision++
			return store.Change{Put: []store.Record{r}}, nil
		}})
		_, stateErr := s.try(store.Write{StateKeys: []string{"tally"}, Decide: func(read store.Snapshot) (store.Change, error) {
			return store.Change{State: map[string][]byte{"tally": []byte(string(read.State["tally"]) + "|")}}, nil
		}})
		_, readErr := s.store.Get(s.Context(), s.tenant, ref(1))
		return errors.Join(recordErr, stateErr, readErr)
	})
	equal(s, "the revision", s.get(ref(1)).Revision, 1+writers)
	equal(s, "the tally", len(s.state("")["tally"]), writers)
}

func concurrentBlobs(s *subject) {
	s.together(func(i int) error {
		_, _, err := s.store.PutBlob(s.Context(), s.tenant, strings.NewReader(strconv.Itoa(i%4)))
		return err
	})
	equal(s, "blob bytes", s.usage().BlobBytes, 4)
	equal(s, "a blob", s.readBlob(sha256Of("3")), "3")
}

func concurrentQuota(s *subject) {
	content := func(i int) string { return strconv.Itoa(1000 + i/2) }
	s.together(func(i int) error {
		_, _, err := s.store.PutBlob(s.Context(), s.tenant, store.QuotaReader{Reader: strings.NewReader(content(i)), Quota: 12})
		blob, missing := s.store.OpenBlob(s.Context(), s.tenant, sha256Of(content(i)))
		if missing == nil {
			defer blob.Close()
		}
		if errors.Is(err, store.ErrNoRoom) {
			return nil
		}
		return errors.Join(err, missing)
	})
	equal(s, "blob bytes", s.usage().BlobBytes, 12)
	kept := map[string]bool{}
	for i := range writers {
		if s.store.RenewBlob(s.Context(), s.tenant, sha256Of(content(i))) == nil {
			kept[content(i)] = true
			_, _, err := s.store.PutBlob(s.Context(), s.tenant, store.QuotaReader{Reader: strings.NewReader(content(i))})
			s.ok(err) // Known bytes take no room.
		}
	}
	equal(s, "blobs", len(kept), 3)
}

func failingWriters(s *subject) {
	deciders := []func(store.Snapshot) (store.Change, error){
		creating().Decide,
		func(store.Snapshot) (store.Change, error) { return store.Change{}, errRefused },
		func(store.Snapshot) (store.Change, error) { panic("a bug") },
		func(read store.Snapshot) (store.Change, error) {
			bad := unstorable()
			bad.Thread.Ref = "bad"
			return store.Change{Put: []store.Record{pending(read.NextSerial), bad}}, nil
		},
	}
	s.together(func(i int) error {
		kind := i % len(deciders)
		if _, err := s.try(store.Write{Day: day, Decide: deciders[kind]}); (err == nil) != (kind == 0) {
			return errors.Join(fmt.Errorf("a writer of kind %d had the wrong outcome", kind), err)
		}
		return nil
	})
	s.reopen()
	equal(s, "records", len(s.allPages(store.Query{})), writers/len(deciders))
	equal(s, "open threads", s.usage().Open, writers/len(deciders))
}

func watching(s *subject) {
	type event struct {
		tenant store.Tenant
		record store.Record
	}
	watch := func() (chan event, func()) {
		events := make(chan event, 2*writers)
		return events, s.store.Watch(func(tenant store.Tenant, r store.Record) { events <- event{tenant, r} })
	}
	next := func(events chan event) event {
		select {
		case e := <-events:
			return e
		case <-time.After(time.Minute):
			s.Fatal("a watcher heard nothing")
			return event{}
		}
	}
	events, stop := watch()
	defer stop()
	stopped, stopEarly := watch()
	stopEarly()

	if _, err := s.try(spoiled(unstorable())); err == nil {
		s.Fatal("an impossible time was taken")
	}
	s.together(func(i int) error {
		_, err := s.store.Commit(s.Context(), store.Tenant(strconv.Itoa(i%2)), creating())
		return err
	})
	heard, last := map[store.Tenant]int{}, map[store.Tenant]store.Seq{}
	for range writers {
		e := next(events)
		s.tenant = e.tenant
		heard[e.tenant]++
		equal(s, "the record heard", e.record, s.get(ref(heard[e.tenant])))
		if e.record.Seq <= last[e.tenant] {
			s.Errorf("Seq %d came after %d", e.record.Seq, last[e.tenant])
		}
		last[e.tenant] = e.record.Seq
	}
	equal(s, "records by tenant", heard, map[store.Tenant]int{"0": writers / 2, "1": writers / 2})
	equal(s, "what a stopped watcher heard", len(stopped), 0)
}
