package store

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"messrelay/mess"
)

// Maintenance is the part of a Store that deals with all that it holds.
type Maintenance interface {
	// Dump passes on everything as it stood at one moment, while writes go on.
	// Blobs come last, without those that have been removed meanwhile. Until then
	// a transaction is open, so each must not wait for anything.
	Dump(ctx context.Context, each func(Item) error) error
	// Load puts a Dump in place of everything, whole or not at all. Nothing else may
	// use the store meanwhile, and it must be opened anew afterwards.
	Load(ctx context.Context, l Loading) error
	// SweepBlobs removes a tenant's blobs that were last put before a time, but for
	// those to keep. It returns how many bytes that was.
	SweepBlobs(ctx context.Context, tenant Tenant, before time.Time, keep map[string]bool) (int64, error)
	// Scrub removes blobs, which no record may name, and then wipes from the store's
	// files what commits have replaced or dropped, as far as the database allows.
	// A blob that does not exist is passed over. Other calls go on meanwhile. As a wipe
	// covers all tenants, one serves all who are waiting, and a rest follows it.
	Scrub(ctx context.Context, tenant Tenant, blobs []string) error
	// Erase removes all that a tenant has. It returns ErrNotFound if that is nothing.
	Erase(ctx context.Context, tenant Tenant) error
	// Compact gives back the room that removed things took, where that is worth it,
	// and wipes them as Scrub does. Writes may have to wait for it.
	Compact(ctx context.Context) error
}

// Loading is what a Load stores.
type Loading struct {
	ID    string
	Items iter.Seq2[Item, error]
	// Replace allows a store that is not empty.
	Replace bool
}

// ErrNotEmpty is returned by a Load that would replace something unasked.
var ErrNotEmpty = errors.New("the store is not empty")

// Item is one thing that a tenant has. One of its other fields is set.
type Item struct {
	Tenant Tenant `json:"tenant"`
	// Seq is the last that the tenant gave out.
	Seq     Seq          `json:"seq,omitempty"`
	Record  *Record      `json:"record,omitempty"`
	Alias   *AliasItem   `json:"alias,omitempty"`
	Serial  *SerialItem  `json:"serial,omitempty"`
	Receipt *ReceiptItem `json:"receipt,omitempty"`
	Arrival *Arrival     `json:"arrival,omitempty"`
	State   *StateItem   `json:"state,omitempty"`
	Blob    *BlobItem    `json:"blob,omitempty"`
}

// AliasItem says where an alias points.
type AliasItem struct {
	// Key is the alias in the short form that all backends keep.
	Key []byte   `json:"key"`
	Ref mess.Ref `json:"ref"`
}

// SerialItem is the highest serial that a day has had.
type SerialItem struct {
	Day     string `json:"day"`
	Highest int    `json:"highest"`
}

// ReceiptItem is what is kept of a Write with a Key.
type ReceiptItem struct {
	// Key is in the same form as an AliasItem's.
	Key     []byte    `json:"key"`
	Expires time.Time `json:"expires"`
	Result  []byte    `json:"result"`
}

// StateItem is an entry of the State.
type StateItem struct {
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

// BlobItem is a blob. Its Content can be read until the next Item is asked for.
type BlobItem struct {
	SHA256  string    `json:"sha256"`
	Size    int64     `json:"size"`
	Content io.Reader `json:"-"`
}
