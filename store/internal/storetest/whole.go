package storetest

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

func dropping(refs ...mess.Ref) store.Write {
	w := writing(store.Change{Drop: refs})
	w.Refs = refs
	return w
}

func drops(s *subject) {
	s.commit(everything())
	second := pending(2)
	second.Aliases, second.WakeAt = []string{"door", "window"}, at(5)
	second.Deliveries = []store.Delivery{{State: store.Queued}, {State: store.Failed}}
	s.put(second)
	s.put(pending(1))
	first := pending(1)
	first.Aliases = []string{"door"}
	last := s.put(first)[0].Seq

	if _, err := s.try(writing(store.Change{Drop: numbered(2)})); err == nil {
		s.Error("a record was dropped without being read")
	}
	s.commit(dropping(ref(2)))
	for _, set := range []store.Set{"", store.Open, store.Active} {
		equal(s, "List "+string(set), s.allPages(store.Query{Set: set}), numbered(1))
	}
	for _, set := range []store.Set{store.Undelivered, store.Stuck} {
		equal(s, "List "+string(set), s.allPages(store.Query{Set: set}), nil)
	}
	equal(s, "Changes", s.changes(0, 0), numbered(1))
	equal(s, "Alarms", s.alarms(0), nil)
	equal(s, "open threads", s.usage().Open, 1)
	equal(s, "an alias that another took", s.find("door"), ref(1))
	equal(s, "NextSerial", s.snapshot(store.Write{Day: day}).NextSerial, 3)
	equal(s, "Seq goes on", s.put(pending(2))[0].Seq, last+1)
	_, err := s.store.Find(s.Context(), s.tenant, "window")
	s.fails(err, store.ErrNotFound)
}

func sweepingBlobs(s *subject) {
	kept, loose := s.putBlob("kept"), s.putBlob("loose")
	s.tenant = "lab"
	s.putBlob("loose")
	s.tenant = "home"
	sweep := func(before time.Duration) int64 {
		freed, err := s.store.SweepBlobs(s.Context(), s.tenant, time.Now().Add(before), map[string]bool{kept: true})
		s.ok(err)
		return freed
	}
	equal(s, "freed of new blobs", sweep(-time.Hour), 0)
	equal(s, "freed of old blobs", sweep(time.Hour), 5)
	equal(s, "blob bytes", s.usage().BlobBytes, 4)
	equal(s, "the kept blob", s.readBlob(kept), "kept")
	_, err := s.store.OpenBlob(s.Context(), s.tenant, loose)
	s.fails(err, store.ErrNotFound)
	s.tenant = "lab"
	equal(s, "another tenant's", s.readBlob(loose), "loose")
}

func renewingBlobs(s *subject) {
	renewed, left := s.putBlob("renewed"), s.putBlob("left")
	s.backend.AgeBlobs(time.Hour)
	s.ok(s.store.RenewBlob(s.Context(), s.tenant, renewed))
	_, err := s.store.SweepBlobs(s.Context(), s.tenant, time.Now().Add(-time.Minute), nil)
	s.ok(err)
	equal(s, "the renewed blob", s.readBlob(renewed), "renewed")
	for _, name := range []string{left, "", ".", "../home/" + renewed} {
		s.fails(s.store.RenewBlob(s.Context(), s.tenant, name), store.ErrNotFound)
	}
}

func erasing(s *subject) {
	for _, s.tenant = range []store.Tenant{"lab", "home"} {
		s.commit(everything())
		s.putBlob("photo")
	}
	s.ok(s.store.Erase(s.Context(), s.tenant))
	s.fails(s.store.Erase(s.Context(), s.tenant), store.ErrNotFound)
	s.ok(s.store.Compact(s.Context()))
	empty(s)
	_, err := s.store.OpenBlob(s.Context(), s.tenant, sha256Of("photo"))
	s.fails(err, store.ErrNotFound)
	equal(s, "its key counts", s.commit(everything()).Repeated, false)

	s.reopen()
	s.tenant = "lab"
	holdsEverything(s)
	equal(s, "another tenant's blob", s.readBlob(sha256Of("photo")), "photo")
}

func compactingUnderLoad(s *subject) {
	s.together(func(i int) error {
		if i%8 == 0 {
			return s.store.Compact(s.Context())
		}
		_, err := s.try(creating())
		if err == nil {
			_, err = s.store.Get(s.Context(), s.tenant, ref(1))
		}
		return err
	})
	s.reopen()
	equal(s, "records", len(s.allPages(store.Query{})), writers-writers/8)
}

// dump returns the items, and for comparing, their JSON and bytes in a fixed order.
func (s *subject) dump() (items []store.Item, text []string) {
	s.Helper()
	s.ok(s.store.Dump(s.Context(), func(item store.Item) (err error) {
		var content []byte
		if item.Blob != nil {
			content, err = io.ReadAll(item.Blob.Content)
			item.Blob.Content = bytes.NewReader(content)
		}
		line, _ := json.Marshal(item)
		items, text = append(items, item), append(text, string(line)+string(content))
		return err
	}))
	slices.Sort(text)
	return items, text
}

func loading(items []store.Item, end error) store.Loading {
	return store.Loading{ID: "other", Replace: true, Items: func(yield func(store.Item, error) bool) {
		for _, item := range items {
			if item.Blob != nil {
				_, _ = item.Blob.Content.(io.Seeker).Seek(0, io.SeekStart)
			}
			if !yield(item, nil) {
				return
			}
		}
		if end != nil {
			yield(store.Item{}, end)
		}
	}}
}

func dumpAndLoad(s *subject) {
	s.commit(everything())
	s.putBlob("photo")
	s.tenant = "lab"
	s.commit(writing(store.Change{State: map[string][]byte{"empty": {}}}))
	last := s.put(pending(7))[0].Seq
	s.commit(dropping(ref(7)))
	items, before := s.dump()

	s.ok(s.store.Erase(s.Context(), "home"))
	s.put(pending(9))
	later := s.putBlob("later")
	_, changed := s.dump()
	unasked := loading(items, nil)
	unasked.Replace = false
	s.fails(s.store.Load(s.Context(), unasked), store.ErrNotEmpty)
	s.fails(s.store.Load(s.Context(), loading(items, errRefused)), errRefused)
	s.reopen()
	_, now := s.dump()
	equal(s, "after loads that failed", now, changed)

	s.ok(s.store.Load(s.Context(), loading(items, nil)))
	s.reopen()
	_, now = s.dump()
	equal(s, "after a load", now, before)
	equal(s, "the ID", s.store.ID(), "other")
	_, err := s.store.OpenBlob(s.Context(), s.tenant, later)
	s.fails(err, store.ErrNotFound)
	equal(s, "the serial after a dropped record", s.snapshot(store.Write{Day: day}).NextSerial, 8)
	equal(s, "the next Seq", s.put(pending(8))[0].Seq, last+1)
	s.tenant = "home"
	holdsEverything(s)
	equal(s, "blob bytes", s.usage().BlobBytes, 5)
}
