package bolt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/bbolt"

	"messrelay/store"
)

// job is one caller's part of a transaction.
type job struct {
	tenant store.Tenant
	// run returns the records that it put. If it fails, it must have written
	// nothing, as the other jobs go on.
	run func(space) ([]store.Record, error)

	put  []store.Record
	err  error
	done chan struct{}
}

// update runs a job and waits until it is durable. Once the job has begun, ctx
// no longer ends the wait: the caller must learn whether it was stored.
func (s *Store) update(ctx context.Context, tenant store.Tenant, run func(space) ([]store.Record, error)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	j := &job{tenant: tenant, run: run, done: make(chan struct{})}
	select {
	case s.jobs <- j:
		<-j.done
		return j.err
	case <-ctx.Done():
		return ctx.Err()
	case <-s.closing:
		return errClosed
	}
}

// writeLoop is the only writer. Callers queue up while it syncs, and then share
// its next commit. A lone one waits for nobody.
func (s *Store) writeLoop() {
	quiet := time.NewTimer(lull)
	defer quiet.Stop()
	for {
		select {
		case first := <-s.jobs:
			s.writeBatch(first)
			quiet.Reset(lull)
		case <-quiet.C:
			s.useLull()
		case <-s.closing:
			return
		}
	}
}

func (s *Store) useLull() {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.mustFlush {
		_ = s.flush() // The next write meets a failure again, and reports it.
	}
	s.beginCheckpoint()
}

func (s *Store) writeBatch(first *job) {
	s.writing.Lock()
	defer s.writing.Unlock()
	batch := []*job{first}
	err := s.commit(func(tx *txn) {
		for i := 0; i < len(batch); i++ {
			j := batch[i]
			j.put, j.err = j.run(tx.space(j.tenant))
			batch = s.admit(batch)
		}
	})
	for _, j := range batch {
		if err != nil {
			// Even a refusal may rest on what an earlier job failed to store.
			j.err = unwritten(err)
		} else {
			s.watchers.Tell(j.tenant, j.put...)
		}
		close(j.done)
	}
	if s.wal.full() {
		s.beginCheckpoint()
	}
}

// maxBatch bounds how long the first writer of a commit waits for the rest.
const maxBatch = 256

// admit adds a job to a batch if one is already waiting, and there is room.
func (s *Store) admit(batch []*job) []*job {
	if len(batch) < maxBatch {
		select {
		case j := <-s.jobs:
			return append(batch, j)
		default:
		}
	}
	return batch
}

// commit shows readers the edits that write makes, once those are durable.
func (s *Store) commit(write func(*txn)) error {
	if s.mustFlush {
		// A log that only could not be removed is no reason to refuse.
		if err := s.flush(); s.mustFlush {
			return err
		}
	}
	before := s.recent.Load()
	tx := s.newTxn(nil, before.next())
	err := s.guarded(func() error {
		return s.db.View(func(file *bbolt.Tx) error {
			tx.file = file
			write(tx)
			return tx.broken
		})
	})
	if err != nil || len(tx.edits) == 0 {
		return err
	}
	if !s.wal.begun() {
		err = s.beginLog()
	}
	if err == nil {
		err = s.wal.append(frame{tx.recent.last, tx.edits})
	}
	if err != nil {
		// The frame may be on the disk all the same. A flush under its number voids it.
		s.recent.Store(before.next())
		s.mustFlush = true
		return err
	}
	s.recent.Store(tx.recent)
	return nil
}

// unwritten cannot tell a full disk by its error, of which bbolt may keep only the words.
func unwritten(cause error) error {
	if errors.Is(cause, ErrDamaged) || errors.Is(cause, errBug) {
		return fmt.Errorf("cannot write to the store: %w", cause)
	}
	return fmt.Errorf("cannot write to the store: %w; check that its disk has room, and try again", cause)
}
