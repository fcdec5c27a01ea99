package bolt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"messrelay/store"
)

// Scrub implements store.Maintenance.
func (s *Store) Scrub(ctx context.Context, tenant store.Tenant, hashes []string) error {
	hashes = slices.DeleteFunc(slices.Clone(hashes), func(hash string) bool { return !sha256Hex.MatchString(hash) })
	slices.Sort(hashes)
	s.removing.Lock()
	_, err := s.removeBlobs(ctx, tenant, slices.Compact(hashes), func(time.Time) bool { return true })
	s.removing.Unlock()
	return errors.Join(err, s.scrubs.Do(ctx, func(ctx context.Context) error {
		s.removing.Lock()
		defer s.removing.Unlock()
		return s.wipeUnusedPages(ctx)
	}))
}

// wipeStep is how many pages are wiped at a time, so that other writes get a turn.
const wipeStep = 2048

// wipeUnusedPages fills with zeros the pages that hold no data. bbolt never changes
// a page in place, so that is where all old values are.
func (s *Store) wipeUnusedPages(ctx context.Context) error {
	var pages []int
	err := s.withFile(func(tx *bbolt.Tx, file *os.File) (err error) {
		pages, err = unusedPages(tx, file)
		return err
	})
	for some := range slices.Chunk(pages, wipeStep) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		err = s.withFile(func(tx *bbolt.Tx, file *os.File) error {
			// A read that began before the last commit may be using a page that it freed.
			s.swapping.Lock()
			s.swapping.Unlock() //nolint:staticcheck // The lock is only taken to wait for those reads.
			return wipe(tx, file, some)
		})
	}
	return err
}

// withFile gives direct access to relay.db while nothing else writes to it. It ends
// with a commit, so that the older of bbolt's two headers needs no wiped page.
func (s *Store) withFile(use func(*bbolt.Tx, *os.File) error) error {
	return s.exclusively(func() error {
		return s.db.Update(func(tx *bbolt.Tx) error { return use(tx, s.file) })
	})
}

// wipe passes over the pages that have come into use again, and those that are blank.
func wipe(tx *bbolt.Tx, file *os.File, pages []int) error {
	size := tx.DB().Info().PageSize
	content, blank := make([]byte, size), make([]byte, size)
	for _, id := range pages {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page != nil && page.Type != "free" {
			continue
		}
		offset := int64(id) * int64(size)
		if _, err = file.ReadAt(content, offset); err == nil && !bytes.Equal(content, blank) {
			_, err = file.WriteAt(blank, offset)
		}
		// Compacting may have shortened the file meanwhile.
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return file.Sync()
}
