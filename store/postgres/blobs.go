package postgres

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"messrelay/store"
	"messrelay/store/internal/backend"
)

// chunkSize is the size of every chunk of a blob but its last.
const chunkSize = 256 << 10

const (
	insertBlob   = `INSERT INTO blobs (tenant) VALUES ($1) RETURNING id`
	insertChunk  = `INSERT INTO chunks VALUES ($1, $2, $3)`
	finishBlob   = `UPDATE blobs SET sha256 = $3, size = $4, stored = now() WHERE tenant = $1 AND id = $2`
	renewBlob    = `UPDATE blobs SET stored = now() WHERE tenant = $1 AND sha256 = $2 RETURNING id`
	addBlobBytes = `UPDATE tenants SET blob_bytes = blob_bytes + $2 WHERE name = $1`
	// mendBlob makes the chunks of a known blob the same as those that have just arrived.
	mendBlob = `INSERT INTO chunks SELECT id, number, data FROM blobs, chunks WHERE tenant = $1 AND sha256 = $2 AND blob = $3
		ON CONFLICT (blob, number) DO UPDATE SET data = excluded.data WHERE chunks.data <> excluded.data`
	selectChunk = `SELECT data FROM chunks WHERE blob = $1 AND number = $2`
)

// PutBlob implements store.Store. The same bytes are kept, and counted, once a
// tenant. A slow sender holds neither a lock nor a connection.
func (s *Store) PutBlob(ctx context.Context, tenant store.Tenant, r io.Reader) (hash string, size int64, err error) {
	id, err := only(collect(ctx, s, pgx.RowTo[int64], insertBlob, tenant))
	if err != nil {
		return "", 0, err
	}
	// What this fails to remove is left for Sweep.
	defer func() {
		_ = s.exec(context.WithoutCancel(ctx), `DELETE FROM blobs WHERE id = $1 AND sha256 IS NULL`, id)
	}()

	digest, size, err := inChunks(r, func(number int, chunk []byte) error { return s.exec(ctx, insertChunk, id, number, chunk) })
	if err != nil {
		return "", 0, err
	}
	known := false
	err = s.update(ctx, tenant, func(u *update) {
		u.queue(renewBlob, digest).Exec(func(tag pgconn.CommandTag) error {
			known = tag.RowsAffected() > 0
			return nil
		})
	}, func(u *update) error {
		if known {
			u.queue(mendBlob, digest, id)
			return nil
		}
		if !backend.Fits(r, size, u.usage) {
			return store.ErrNoRoom
		}
		u.queue(finishBlob, id, digest, size)
		u.queue(addBlobBytes, size)
		return nil
	})
	if err != nil {
		return "", 0, err
	}
	return hex.EncodeToString(digest), size, nil
}

// inChunks passes all that r holds to keep, and returns its SHA-256.
func inChunks(r io.Reader, keep func(number int, chunk []byte) error) (digest []byte, size int64, err error) {
	hash := sha256.New()
	var chunk bytes.Buffer
	for number := 0; size == int64(number)*chunkSize; number++ {
		chunk.Reset()
		n, err := chunk.ReadFrom(io.LimitReader(io.TeeReader(r, hash), chunkSize))
		if err == nil && n > 0 {
			err = keep(number, chunk.Bytes())
		}
		if err != nil {
			return nil, 0, err
		}
		size += n
	}
	return hash.Sum(nil), size, nil
}

// OpenBlob implements store.Store. What it returns can be read until ctx ends.
func (s *Store) OpenBlob(ctx context.Context, tenant store.Tenant, hash string) (io.ReadSeekCloser, error) {
	found, err := only(collect(ctx, s, pgx.RowToStructByPos[struct{ ID, Size int64 }], `SELECT id, size FROM blobs WHERE tenant = $1 AND sha256 = $2`, tenant, digestOf(hash)))
	if err != nil {
		return nil, err
	}
	content := s.readChunks(ctx, found.ID, found.Size)
	_, err = backend.CheckBlob(content, hash)
	if errors.Is(err, store.ErrBlobDamaged) {
		s.log.Error("an attachment has changed in the database, and is not served; upload it again, or erase its message", "tenant", tenant, "sha256", hash)
	}
	if err != nil {
		return nil, err
	}
	return content, nil
}

// RenewBlob implements store.Store.
func (s *Store) RenewBlob(ctx context.Context, tenant store.Tenant, hash string) error {
	_, err := only(collect(ctx, s, pgx.RowTo[int64], renewBlob, tenant, digestOf(hash)))
	return err
}

// digestOf is nil, which equals nothing in SQL, for text that PutBlob cannot have returned.
func digestOf(hash string) []byte {
	if digest, _ := hex.DecodeString(hash); hex.EncodeToString(digest) == hash {
		return digest
	}
	return nil
}

func (s *Store) readChunks(ctx context.Context, id, size int64) blob {
	return blob{io.NewSectionReader(&chunks{fetch: func(number int64) ([]byte, error) {
		data, err := only(collect(ctx, s, pgx.RowTo[[]byte], selectChunk, id, number))
		if errors.Is(err, store.ErrNotFound) {
			err = store.ErrBlobDamaged
		}
		return data, err
	}}, 0, size)}
}

type blob struct{ *io.SectionReader }

func (blob) Close() error { return nil }

// chunks reads a blob, holding one chunk at a time.
type chunks struct {
	fetch  func(number int64) ([]byte, error)
	number int64
	data   []byte
}

func (c *chunks) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		number, within := (offset+int64(n))/chunkSize, (offset+int64(n))%chunkSize
		if c.data == nil || c.number != number {
			if c.data, err = c.fetch(number); err != nil {
				return n, err
			}
			c.number = number
		}
		if within >= int64(len(c.data)) {
			return n, store.ErrBlobDamaged
		}
		n += copy(p[n:], c.data[within:])
	}
	return n, nil
}
