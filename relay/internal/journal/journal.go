// Package journal records who wrote what, and who was refused. It keeps names,
// refs and codes, and never anybody's words, so it can hold no secret.
//
// Entries are in the store's state, grouped by hour so that a page reads few.
package journal

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/mess"
	"messrelay/store"
)

const (
	entryPrefix = "journal/entry/"
	hourPrefix  = "journal/hour/"
	hourLayout  = "2006010215"
	life        = 90 * 24 * time.Hour
)

// Entry is one write or refusal.
type Entry struct {
	// ID sorts by time.
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// Actor is empty for a token that nobody knows.
	Actor string    `json:"actor,omitempty"`
	Role  mess.Role `json:"role,omitempty"`
	// Token is the ID of the token that was used.
	Token  string `json:"token,omitempty"`
	Door   string `json:"door,omitempty"`
	Action string `json:"action"`
	// Targets are the refs, token IDs or executors that it concerned.
	Targets []string `json:"targets,omitempty"`
	// Refused is empty for what was done.
	Refused mess.Code `json:"refused,omitempty"`
	// Count is how often it happened within the minute.
	Count int `json:"count"`
}

// Journal serves every tenant of a store.
type Journal struct {
	store store.Store
	clock clockwork.Clock
	log   *slog.Logger
	// tag and serial keep IDs apart, among replicas and within a microsecond.
	tag    string
	serial atomic.Uint32

	mu      sync.Mutex
	tallies map[store.Tenant]*tally
	closed  bool
}

// New makes a Journal, to be closed before its store.
func New(s store.Store, clock clockwork.Clock, log *slog.Logger) *Journal {
	return &Journal{store: s, clock: clock, log: log, tag: rand.Text()[:4], tallies: map[store.Tenant]*tally{}}
}

func (j *Journal) stamp(e Entry) Entry {
	now := j.clock.Now().UTC()
	e.ID = fmt.Sprintf("%s-%08x%s", now.Format(hourLayout+"0405.000000"), j.serial.Add(1), j.tag)
	e.At, e.Count = now.Truncate(time.Millisecond), 1
	return e
}

// Add returns a change that also stores an entry.
func (j *Journal) Add(change store.Change, e Entry) store.Change {
	state := map[string][]byte{}
	maps.Copy(state, change.State)
	put(state, j.stamp(e))
	change.State = state
	return change
}

func put(state map[string][]byte, e Entry) {
	state[entryPrefix+e.ID], _ = json.Marshal(e) // It holds nothing that could fail to encode.
	state[hourPrefix+e.ID[:len(hourLayout)]] = []byte("1")
}

func (j *Journal) save(ctx context.Context, tenant store.Tenant, state map[string][]byte) error {
	_, err := j.store.Commit(ctx, tenant, store.Change{State: state}.Write())
	return err
}

// Query picks entries. Its zero fields pick all.
type Query struct {
	Since time.Time `query:"since"`
	Actor string    `query:"actor"`
	// Target is a ref, a token's ID or an executor.
	Target string `query:"target"`
	// Refused picks only refusals.
	Refused bool `query:"refused"`
	// Cursor is an earlier Page's Next.
	Cursor string `query:"cursor"`
	Limit  int    `query:"limit"`
}

func (q Query) matches(e Entry) bool {
	return (q.Cursor == "" || e.ID < q.Cursor) && !e.At.Before(q.Since) && (q.Actor == "" || e.Actor == q.Actor) &&
		(q.Target == "" || slices.Contains(e.Targets, q.Target)) && (!q.Refused || e.Refused != "")
}

// Page is part of the journal, newest first.
type Page struct {
	Entries []Entry `json:"entries"`
	Next    string  `json:"next,omitempty"`
}

// Read needs a Limit above zero.
func (j *Journal) Read(ctx context.Context, tenant store.Tenant, q Query) (Page, error) {
	j.flush(tenant)
	hours, err := j.hours(ctx, tenant)
	if err != nil {
		return Page{}, err
	}
	page := Page{Entries: []Entry{}}
	for _, hour := range slices.Backward(hours) {
		if q.Cursor != "" && hour > q.Cursor || hour < q.Since.UTC().Format(hourLayout) {
			continue
		}
		stored, err := j.store.State(ctx, tenant, entryPrefix+hour)
		if err != nil {
			return Page{}, err
		}
		for _, key := range slices.Backward(slices.Sorted(maps.Keys(stored))) {
			var e Entry
			switch err := json.Unmarshal(stored[key], &e); {
			case err != nil:
				return Page{}, fmt.Errorf("reading %s: %w", key, err)
			case !q.matches(e):
			case len(page.Entries) == q.Limit:
				page.Next = page.Entries[q.Limit-1].ID
				return page, nil
			default:
				page.Entries = append(page.Entries, e)
			}
		}
	}
	return page, nil
}

func (j *Journal) hours(ctx context.Context, tenant store.Tenant) ([]string, error) {
	index, err := j.store.State(ctx, tenant, hourPrefix)
	hours := slices.Sorted(maps.Keys(index))
	for i, key := range hours {
		hours[i] = strings.TrimPrefix(key, hourPrefix)
	}
	return hours, err
}

// Prune forgets what is older than the journal's life.
func (j *Journal) Prune(ctx context.Context, tenant store.Tenant) {
	if err := j.prune(ctx, tenant); err != nil && ctx.Err() == nil {
		j.log.Error("cannot forget old entries of the journal", "tenant", tenant, "error", err)
	}
}

func (j *Journal) prune(ctx context.Context, tenant store.Tenant) error {
	hours, err := j.hours(ctx, tenant)
	kept, _ := slices.BinarySearch(hours, j.clock.Now().UTC().Add(-life).Format(hourLayout))
	for _, hour := range hours[:kept] {
		old, err := j.store.State(ctx, tenant, entryPrefix+hour)
		if err != nil {
			return err
		}
		removal := map[string][]byte{hourPrefix + hour: nil}
		for key := range old {
			removal[key] = nil
		}
		if err := j.save(ctx, tenant, removal); err != nil {
			return err
		}
	}
	return err
}
