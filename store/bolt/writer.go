package bolt

import (
	"context"
	"errors"
	"fmt"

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
	for {
		select {
		case first := <-s.jobs:
			s.writeBatch(first)
		case <-s.closing:
			return
		}
	}
}

func (s *Store) writeBatch(first *job) {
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

// errUnchanged rolls back a transaction that has nothing to store, which saves its syncs.
var errUnchanged = errors.New("nothing changed")

// commit returns once all that write does is durable.
func (s *Store) commit(write func(*txn)) error {
	err := s.exclusively(func() error {
		return s.db.Update(func(file *bbolt.Tx) error {
			tx := s.newTxn(file)
			if write(tx); tx.failure == nil && !tx.changed {
				return errUnchanged
			}
			s.written = true
			return tx.failure
		})
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

// exclusively keeps other writers out, and s.db the same, during use.
func (s *Store) exclusively(use func() error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.guarded(use)
}

// unwritten cannot tell a full disk by its error, of which bbolt may keep only the words.
func unwritten(cause error) error {
	if errors.Is(cause, ErrDamaged) || errors.Is(cause, errBug) {
		return fmt.Errorf("cannot write to the store: %w", cause)
	}
	return fmt.Errorf("cannot write to the store: %w; check that its disk has room, and try again", cause)
}
