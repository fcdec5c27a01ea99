// Package store is the contract between the relay and its storage. Backends
// live in its subpackages, and storetest checks them all against it.
//
// Each method is one whole operation, so that a database shared by several
// processes can serve it. The interface is for this module's backends and may
// gain methods.
package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"messrelay/mess"
)

// Tenant names one household or team. Nothing is shared between two.
type Tenant string

// ErrNotFound is returned for a thread or a blob that does not exist.
var ErrNotFound = errors.New("not found")

// ErrBlobDamaged is returned for a blob that does not match its hash. It is also an
// ErrNotFound, as its bytes are lost until they are put again.
var ErrBlobDamaged = fmt.Errorf("its bytes have changed in storage, so the original is %w", ErrNotFound)

// Store keeps every tenant's threads. What it returns is the caller's to read,
// but shares memory with other callers: copy a slice before changing it.
type Store interface {
	Maintenance

	// Commit reads what w names, asks w.Decide, and stores the Change durably and
	// whole, as if no other write ran in between. An error from Decide is
	// returned as it is, and stores nothing. Adding a message to a record writes
	// only that message; changing an earlier one writes them all again.
	Commit(ctx context.Context, tenant Tenant, w Write) (Committed, error)
	// Watch calls notify with each record once it is stored, in order for one
	// tenant, until stop is called. notify must not block or call the store.
	Watch(notify func(Tenant, Record)) (stop func())

	Get(ctx context.Context, tenant Tenant, ref mess.Ref) (Record, error)
	// Find returns the record that last took an alias.
	Find(ctx context.Context, tenant Tenant, alias string) (Record, error)
	// List returns records newest first, and the cursor of the next page, if any.
	List(ctx context.Context, tenant Tenant, q Query) (records []Record, next string, err error)
	// Changes returns the records with a Seq above after, lowest first.
	Changes(ctx context.Context, tenant Tenant, after Seq, limit int) ([]Record, error)
	// Alarms returns the records that have a WakeAt, earliest first.
	Alarms(ctx context.Context, tenant Tenant, limit int) ([]Alarm, error)
	// Arrivals returns the chat events that have yet to be applied, by Sent.
	Arrivals(ctx context.Context, tenant Tenant) ([]Arrival, error)
	// State returns the entries whose keys have a prefix.
	State(ctx context.Context, tenant Tenant, prefix string) (map[string][]byte, error)
	Usage(ctx context.Context, tenant Tenant) (Usage, error)
	// Size is about how many bytes a tenant has, without its blobs. It takes longer the more that is.
	Size(ctx context.Context, tenant Tenant) (int64, error)

	// PutBlob streams bytes to durable storage. If reading fails, it returns that
	// error and keeps nothing. r may be a QuotaReader.
	PutBlob(ctx context.Context, tenant Tenant, r io.Reader) (sha256 string, size int64, err error)
	// OpenBlob first reads the whole blob, to check it against its hash.
	OpenBlob(ctx context.Context, tenant Tenant, sha256 string) (io.ReadSeekCloser, error)
	// RenewBlob makes a blob count as just put, so that no sweep takes it from a
	// record that is about to be stored.
	RenewBlob(ctx context.Context, tenant Tenant, sha256 string) error

	// ID is a short random tag, made with the store, that tells it from others.
	ID() string
	// Sweep forgets the keys of writes that have expired by now.
	Sweep(ctx context.Context, now time.Time) error
	Close() error
}

// Write is one change, with all that must be read to decide it.
type Write struct {
	// Key, if set, makes the write happen once. Until a Sweep after KeyExpires,
	// a repeat skips Decide and gets the first Result. A write that Decide
	// refuses does not use up its key.
	Key        string
	KeyExpires time.Time

	Refs    []mess.Ref
	Aliases []string
	// Day asks for Snapshot.NextSerial.
	Day       string
	StateKeys []string

	// Decide must be quick and touch nothing else: it may run more than once, and
	// only its last answer counts.
	Decide func(Snapshot) (Change, error)
}

// Swap is the Write that sets an entry of the State, unless it no longer has the old value.
// Its Result is the value that then stands.
func Swap(key string, old, next []byte) Write {
	return Write{StateKeys: []string{key}, Decide: func(s Snapshot) (Change, error) {
		if now := s.State[key]; !bytes.Equal(now, old) {
			return Change{Result: now}, nil
		}
		return Change{State: map[string][]byte{key: next}, Result: next}, nil
	}}
}

// Snapshot is what a Write asked to read. What does not exist is left out.
type Snapshot struct {
	Records map[mess.Ref]Record
	// Aliased holds records by the alias that found them.
	Aliased map[string]Record
	// NextSerial is one above the highest serial of any ref of the Day.
	NextSerial int
	State      map[string][]byte
	Usage      Usage
}

// Change is what a Write stores.
type Change struct {
	// Put adds or replaces records. One that exists must have been read.
	Put []Record
	// Drop removes records that have been read. Watchers are not told.
	Drop []mess.Ref
	// Arrive adds arrivals, or replaces those with the same ID. Settle removes them.
	Arrive []Arrival
	Settle []string
	// State sets entries. A nil value removes one.
	State  map[string][]byte
	Result []byte
}

// Write returns a Write that makes the change without reading anything.
func (c Change) Write() Write {
	return Write{Decide: func(Snapshot) (Change, error) { return c, nil }}
}

// Committed is a Write's outcome.
type Committed struct {
	// Records are the Change's, with their Seq. A repeat has none.
	Records  []Record
	Result   []byte
	Repeated bool
}

// Usage is what a tenant's quotas count.
type Usage struct {
	Open      int
	BlobBytes int64
}

// QuotaReader is a blob that PutBlob refuses with ErrNoRoom if it would take the
// tenant's BlobBytes past Quota, however many others are arriving.
type QuotaReader struct {
	io.Reader
	Quota int64
}

// ErrNoRoom is returned for a QuotaReader that does not fit.
var ErrNoRoom = errors.New("the blob is over the quota")

// Alarm says when a thread next needs attention.
type Alarm struct {
	Ref mess.Ref
	At  time.Time
}

// Arrival is a chat event that was acknowledged before it could be applied: its
// files have yet to be downloaded, or its card is not yet known to be ours.
type Arrival struct {
	ID          string    `json:"id"`
	Destination string    `json:"destination"`
	Sent        time.Time `json:"sent"`
	// Event is the relay's to read.
	Event []byte `json:"event"`
}
