package backup

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"

	"messrelay/config"
	"messrelay/internal/plaintext"
	"messrelay/relay/auth"
	"messrelay/relay/vault"
	"messrelay/store"
)

// Contents sums up a backup.
type Contents struct {
	Made    time.Time `json:"made"`
	Tenants int       `json:"tenants"`
	Threads int       `json:"threads"`
	Files   int       `json:"files"`
	// Key is the fingerprint of the key that its secrets need, if it has any.
	Key string `json:"key,omitempty"`
}

func (c Contents) String() string {
	return plaintext.Count(c.Threads, "thread") + " and " + plaintext.Count(c.Files, "attachment") + " of " + plaintext.Count(c.Tenants, "tenant")
}

// Check reads a whole backup, and says what is wrong with it if anything is.
func Check(r io.Reader) (Contents, error) {
	in, err := newReader(r)
	if err != nil {
		return Contents{}, err
	}
	for _, err := range in.items {
		if err != nil {
			return Contents{}, err
		}
	}
	return in.contents, nil
}

// Options say how to Restore.
type Options struct {
	// Replace allows a store that is not empty.
	Replace bool
	// ForgetKey gives up the secrets, so that the store takes another key.
	ForgetKey bool
}

// Restore loads a backup into a store that nothing else is using. One that is
// damaged changes nothing.
func Restore(ctx context.Context, r io.Reader, into store.Maintenance, o Options) error {
	in, err := newReader(r)
	if err != nil {
		return err
	}
	keep := func(store.Item) bool { return true }
	if o.Replace {
		keep = auth.KeepEnded(ctx, into)
	}
	return into.Load(ctx, store.Loading{ID: in.header.Store, Replace: o.Replace, Items: func(yield func(store.Item, error) bool) {
		in.items(func(item store.Item, err error) bool {
			return err == nil && (o.ForgetKey && item.Tenant == vault.Tenant || !keep(item)) || yield(item, err)
		})
	}})
}

type reader struct {
	*bufio.Reader
	sum      hash.Hash
	header   header
	contents Contents
	tenants  map[store.Tenant]bool
}

var errNotABackup = errors.New("this is not a backup; give a file that `mess-relay backup` wrote")

func newReader(r io.Reader) (*reader, error) {
	unzipped, err := gzip.NewReader(r)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errNotABackup
	} else if err != nil {
		return nil, err
	}
	in := &reader{Reader: bufio.NewReader(unzipped), sum: sha256.New(), tenants: map[store.Tenant]bool{}}
	first, err := in.ReadSlice('\n')
	if err != nil || json.Unmarshal(first, &in.header) != nil || in.header.Format != formatName || in.header.Store == "" {
		return nil, errNotABackup
	}
	if v := in.header.Version; v != formatVersion {
		return nil, fmt.Errorf("this backup has format version %d, and this mess-relay reads up to %d; upgrade mess-relay", v, formatVersion)
	}
	in.sum.Write(first)
	in.contents.Made = in.header.Made
	return in, nil
}

func (in *reader) items(yield func(store.Item, error) bool) {
	for {
		item, more, err := in.next()
		if err == nil && (!more || !yield(item, nil)) {
			return
		}
		if err == nil && item.Blob != nil {
			_, err = io.Copy(io.Discard, item.Blob.Content)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("it is cut off")
		}
		if err != nil {
			yield(store.Item{}, fmt.Errorf("this backup is damaged, or a newer mess-relay wrote it (%w); use another, or upgrade", err))
			return
		}
	}
}

func (in *reader) next() (_ store.Item, more bool, _ error) {
	text, err := in.ReadBytes('\n')
	if err != nil {
		return store.Item{}, false, err
	}
	var l line
	decoder := json.NewDecoder(bytes.NewReader(text))
	// A field that a newer version wrote would otherwise be dropped in silence.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&l); err != nil {
		return store.Item{}, false, err
	}
	if l.SHA256 != "" {
		// gzip makes its own check at the very end.
		if _, err := in.ReadByte(); !errors.Is(err, io.EOF) || l.SHA256 != hex.EncodeToString(in.sum.Sum(nil)) {
			return store.Item{}, false, errors.New("its checksum is wrong")
		}
		return store.Item{}, false, nil
	}
	in.sum.Write(text)

	if config.IsName(string(l.Tenant)) {
		in.tenants[l.Tenant] = true
	}
	in.contents.Tenants = len(in.tenants)
	switch {
	case l.Tenant == vault.Tenant && l.State != nil && l.State.Key == vault.FingerprintKey:
		in.contents.Key = string(l.State.Value)
	case l.Record != nil:
		in.contents.Threads++
	case l.Blob != nil:
		in.contents.Files++
		l.Blob.Content = checked(io.TeeReader(in, in.sum), *l.Blob)
	}
	return l.Item, true, nil
}
