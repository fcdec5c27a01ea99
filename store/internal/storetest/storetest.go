// Package storetest is the test suite that every store backend runs.
package storetest

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// Backend is one place that holds a store, such as a folder or a database.
type Backend struct {
	// Open opens the store, which is empty the first time. The suite closes it,
	// always before it calls Open again.
	Open func() (store.Store, error)
	// Size is how many bytes of disk the store takes.
	Size func() int64
	// AgeBlobs makes every blob look as if it had been put that long ago.
	AgeBlobs func(time.Duration)
}

// Run checks a backend against the contract. open makes a new place for each test.
func Run(t *testing.T, open func(t *testing.T) Backend) {
	for name, test := range map[string]func(*subject){
		"an empty store":                   empty,
		"records come back exactly":        roundTrip,
		"everything survives reopening":    reopening,
		"a closed store refuses":           closed,
		"tenants share nothing":            isolation,
		"a snapshot holds what was asked":  snapshots,
		"a refused write stores nothing":   refusals,
		"a long thread grows and changes":  longThread,
		"aliases":                          aliases,
		"serials":                          serials,
		"keys":                             keys,
		"state":                            state,
		"arrivals":                         arrivals,
		"changes":                          changes,
		"alarms":                           alarms,
		"sizes":                            sizes,
		"queries":                          queries,
		"pages hold still":                 paging,
		"blobs":                            blobs,
		"a failed blob keeps nothing":      failedBlob,
		"concurrent serials":               concurrentSerials,
		"concurrent uses of a key":         concurrentKey,
		"concurrent updates":               concurrentUpdates,
		"concurrent blobs":                 concurrentBlobs,
		"concurrent blobs keep to a quota": concurrentQuota,
		"a renewed blob is not swept":      renewingBlobs,
		"a failing writer harms no other":  failingWriters,
		"a dropped record leaves no trace": drops,
		"sweeping blobs":                   sweepingBlobs,
		"scrubbing harms nothing else":     scrubbing,
		"space is given back":              givingBack,
		"erasing a tenant":                 erasing,
		"compacting loses no write":        compactingUnderLoad,
		"a dump loads whole or not at all": dumpAndLoad,
		"watchers hear in order":           watching,
	} {
		t.Run(name, func(t *testing.T) {
			s := &subject{T: t, backend: open(t), tenant: "home"}
			s.open()
			t.Cleanup(func() { s.ok(s.store.Close()) })
			test(s)
		})
	}
}

// subject is a test, with the store and the tenant that it works on.
type subject struct {
	*testing.T
	backend Backend
	store   store.Store
	tenant  store.Tenant
}

func (s *subject) open() {
	s.Helper()
	opened, err := s.backend.Open()
	s.ok(err)
	s.store = opened
}

func (s *subject) reopen() {
	s.Helper()
	s.ok(s.store.Close())
	s.open()
}

func (s *subject) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *subject) fails(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("got the error %v, want %v", err, want)
	}
}

func equal[T any](s *subject, what string, got, want T) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func (s *subject) try(w store.Write) (store.Committed, error) {
	return s.store.Commit(s.Context(), s.tenant, w)
}

func (s *subject) commit(w store.Write) store.Committed {
	s.Helper()
	committed, err := s.try(w)
	s.ok(err)
	return committed
}

// writing is the Write that makes a change, whatever the store holds.
func writing(c store.Change) store.Write {
	w := store.Write{Decide: func(store.Snapshot) (store.Change, error) { return c, nil }}
	for _, r := range c.Put {
		w.Refs = append(w.Refs, r.Thread.Ref)
	}
	return w
}

func (s *subject) put(records ...store.Record) []store.Record {
	s.Helper()
	return s.commit(writing(store.Change{Put: records})).Records
}

func (s *subject) snapshot(w store.Write) (seen store.Snapshot) {
	s.Helper()
	w.Decide = func(snapshot store.Snapshot) (store.Change, error) {
		seen = snapshot
		return store.Change{}, nil
	}
	s.commit(w)
	return seen
}

func (s *subject) get(ref mess.Ref) store.Record {
	s.Helper()
	r, err := s.store.Get(s.Context(), s.tenant, ref)
	s.ok(err)
	return r
}

func (s *subject) find(alias string) mess.Ref {
	s.Helper()
	r, err := s.store.Find(s.Context(), s.tenant, alias)
	s.ok(err)
	return r.Thread.Ref
}

func (s *subject) list(q store.Query) ([]mess.Ref, string) {
	s.Helper()
	page, next, err := s.store.List(s.Context(), s.tenant, q)
	s.ok(err)
	return refs(page), next
}

func (s *subject) changes(after store.Seq, limit int) []mess.Ref {
	s.Helper()
	changed, err := s.store.Changes(s.Context(), s.tenant, after, limit)
	s.ok(err)
	return refs(changed)
}

// These return nil for nothing, whether or not the backend does.

func (s *subject) alarms(limit int) (all []store.Alarm) {
	s.Helper()
	due, err := s.store.Alarms(s.Context(), s.tenant, limit)
	s.ok(err)
	for _, a := range due {
		all = append(all, store.Alarm{Ref: a.Ref, At: a.At.UTC()})
	}
	return all
}

func (s *subject) arrivals() (all []store.Arrival) {
	s.Helper()
	waiting, err := s.store.Arrivals(s.Context(), s.tenant)
	s.ok(err)
	for _, a := range waiting {
		a.Sent = a.Sent.UTC()
		all = append(all, a)
	}
	return all
}

func (s *subject) state(prefix string) map[string][]byte {
	s.Helper()
	entries, err := s.store.State(s.Context(), s.tenant, prefix)
	s.ok(err)
	if len(entries) == 0 {
		return nil
	}
	return entries
}

func (s *subject) usage() store.Usage {
	s.Helper()
	usage, err := s.store.Usage(s.Context(), s.tenant)
	s.ok(err)
	return usage
}

const day = "2026-03-14"

// at is a number of minutes after noon on the day.
func at(minutes int) time.Time { return time.Date(2026, time.March, 14, 12, minutes, 0, 0, time.UTC) }

func ref(serial int) mess.Ref { return mess.NewRef(day, serial) }

// pending is a new request, made serial minutes after noon.
func pending(serial int) store.Record {
	return store.Record{Revision: 1, Thread: mess.Open(ref(serial), mess.Message{
		From:     mess.Actor{ID: "house-agent"},
		Received: at(serial),
		Items:    []mess.Item{{Kind: mess.RequestKind, Body: mess.Map().WithText("intent", "Is the garage door closed?")}},
	})}
}

func refs(records []store.Record) (all []mess.Ref) {
	for _, r := range records {
		all = append(all, r.Thread.Ref)
	}
	return all
}

func numbered(serials ...int) (all []mess.Ref) {
	for _, serial := range serials {
		all = append(all, ref(serial))
	}
	return all
}
