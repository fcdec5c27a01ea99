// Package backup writes all that a store holds to one file, and reads it into a
// store of any backend.
//
// The file is gzip. In it are lines of JSON: a header, one for each store.Item,
// and an end with the SHA-256 of all before it. A blob's bytes follow its line.
package backup

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"messrelay/store"
)

const (
	formatName    = "mess-relay backup"
	formatVersion = 1
)

type header struct {
	Format  string    `json:"format"`
	Version int       `json:"version"`
	Store   string    `json:"store"`
	Made    time.Time `json:"made"`
}

// line is an item, or the end.
type line struct {
	store.Item
	SHA256 string `json:"end,omitempty"`
}

// Write backs up a store, which may be in use. However slow w is, it keeps no
// transaction open: all but the blobs waits in memory, compressed, until that has ended.
func Write(ctx context.Context, w io.Writer, from store.Store, now time.Time) error {
	file := &delayedWriter{to: w}
	zipped, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // The level is valid.
	sum := sha256.New()
	out := io.MultiWriter(zipped, sum)
	lines := json.NewEncoder(out)
	if err := lines.Encode(header{Format: formatName, Version: formatVersion, Store: from.ID(), Made: now.UTC()}); err != nil {
		return err
	}
	err := from.Dump(ctx, func(item store.Item) error {
		if err := lines.Encode(item); err != nil || item.Blob == nil {
			return err
		}
		file.release()
		_, err := io.Copy(out, checked(item.Blob.Content, *item.Blob))
		return err
	})
	if err != nil {
		return err
	}
	if err := lines.Encode(line{SHA256: hex.EncodeToString(sum.Sum(nil))}); err != nil {
		return err
	}
	file.release()
	return zipped.Close()
}

// delayedWriter passes nothing on before its first Write after release.
type delayedWriter struct {
	to       io.Writer
	waiting  bytes.Buffer
	released bool
}

func (d *delayedWriter) release() { d.released = true }

func (d *delayedWriter) Write(p []byte) (n int, err error) {
	if n, err = d.waiting.Write(p); d.released {
		_, err = d.waiting.WriteTo(d.to)
	}
	return n, err
}

// checked reads a blob's bytes, and fails at their end if they are not what it says.
func checked(r io.Reader, blob store.BlobItem) io.Reader {
	sum := sha256.New()
	return io.MultiReader(io.TeeReader(io.LimitReader(r, blob.Size), sum), atEnd(func() error {
		if hex.EncodeToString(sum.Sum(nil)) != blob.SHA256 {
			return fmt.Errorf("the attachment %.64q is damaged", blob.SHA256)
		}
		return io.EOF
	}))
}

type atEnd func() error

func (check atEnd) Read([]byte) (int, error) { return 0, check() }
