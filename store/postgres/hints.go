package postgres

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"messrelay/store"
)

// A notification is its kind, a number and a name.
const (
	threadsChanged   = "threads"  // Seq, tenant
	pinsChanged      = "pins"     // lease, tenant
	replicaLeft      = "left"     // nothing
	questionAsked    = "asked"    // the lease that is asked, the question's ID
	questionAnswered = "answered" // the same
)

func notice[Number ~int64 | ~uint64, Name ~string](kind string, number Number, name Name) string {
	return fmt.Sprintf("%s %d %s", kind, number, name)
}

// take acts on a notification. It never waits.
func (s *Store) take(notice string) {
	kind, rest, _ := strings.Cut(notice, " ")
	digits, name, _ := strings.Cut(rest, " ")
	number, _ := strconv.ParseInt(digits, 10, 64)
	l, h := s.lease.Load(), &s.hints
	ours := l != nil && l.id == number
	switch {
	case kind == threadsChanged && s.local(store.Tenant(name)).telling.Load() != uint64(number):
		h.add(func() { h.seqs[store.Tenant(name)] = store.Seq(number) })
	case kind == pinsChanged && !ours:
		h.add(func() { h.pins[store.Tenant(name)] = true })
	case kind == replicaLeft:
		h.miss()
		for _, asking := range s.asked.Range {
			asking.(signal).raise()
		}
	case kind == questionAsked && ours:
		s.working.Go(func() { l.reply(name) })
	case kind == questionAnswered:
		if answered, waiting := s.asked.Load(name); waiting {
			answered.(signal).raise()
		}
	}
}

// hints holds what notifications have said and nobody has yet looked into.
type hints struct {
	ready signal

	mu   sync.Mutex
	seqs map[store.Tenant]store.Seq
	pins map[store.Tenant]bool
	// missed is set if anything may have changed.
	missed bool
}

func (h *hints) add(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.seqs == nil {
		h.seqs, h.pins = map[store.Tenant]store.Seq{}, map[store.Tenant]bool{}
	}
	change()
	h.ready.raise()
}

func (h *hints) miss() { h.add(func() { h.missed = true }) }

func (s *Store) followHints() (err error) {
	h := &s.hints
	h.mu.Lock()
	seqs, pins, missed := h.seqs, slices.Collect(maps.Keys(h.pins)), h.missed
	h.seqs, h.pins, h.missed = nil, nil, false
	h.mu.Unlock()

	if missed {
		pins = nil
		seqs, err = s.seqs(s.closing)
	}
	// Pins come first: they say who is there to hear of the threads.
	if err == nil && (missed || pins != nil) {
		err = s.readPins(s.closing, pins)
	}
	for tenant, seq := range seqs {
		if err == nil {
			err = s.catchUp(s.closing, tenant, seq)
		}
	}
	if err != nil {
		h.miss()
	}
	return err
}
