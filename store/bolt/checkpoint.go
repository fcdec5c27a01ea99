package bolt

import (
	"errors"
	"time"

	"go.etcd.io/bbolt"
)

// A checkpoint copies the log's frames to relay.db, behind the writer's back.
// The methods in this file need Store.writing, unless they say otherwise.
type checkpoint struct {
	through uint64
	// err is set before done is closed.
	err  error
	done chan struct{}
}

// lull is how long after the last write a checkpoint begins, if a full log
// has not begun one sooner.
const lull = time.Second

// beginCheckpoint first waits for the last one, which holds up writers that
// outrun the disk.
func (s *Store) beginCheckpoint() {
	s.endCheckpoint()
	r := s.recent.Load()
	if s.mustFlush || r.last == r.copied {
		return
	}
	c := &checkpoint{through: r.last, done: make(chan struct{})}
	s.checkpoint = c
	s.wal.turn()
	s.working.Go(func() {
		c.err = s.writeFile(r.copyTo)
		close(c.done)
		s.writing.Lock()
		defer s.writing.Unlock()
		if s.checkpoint == c {
			s.endCheckpoint()
		}
	})
}

// endCheckpoint waits for the one under way, if any. The next write meets its
// failure again, and reports it.
func (s *Store) endCheckpoint() {
	c := s.checkpoint
	if c == nil {
		return
	}
	<-c.done
	if s.checkpoint = nil; c.err != nil {
		s.mustFlush = true
		return
	}
	s.recent.Store(s.recent.Load().since(c.through))
}

// flush returns once relay.db holds everything, and the log's files are gone.
func (s *Store) flush() error {
	s.endCheckpoint()
	if !s.wal.exists {
		return nil
	}
	r := s.recent.Load()
	if err := s.writeFile(r.copyTo, endLogging); err != nil {
		return err
	}
	s.recent.Store(newRecent(r.last))
	// relay.db would no longer miss this log, so it must take no further write.
	s.mustFlush = true
	if err := s.guarded(func() error { return evenHeaders(s.db) }); err != nil {
		return err
	}
	s.mustFlush = false
	return s.wal.discard()
}

// exclusively takes Store.writing itself, and has relay.db to itself and whole.
func (s *Store) exclusively(use func() error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.flush(); err != nil {
		return unwritten(err)
	}
	return s.guarded(use)
}

// writePastLog takes Store.writing itself, and changes relay.db directly.
func (s *Store) writePastLog(write func(*bbolt.Tx) error) error {
	return s.exclusively(func() error {
		if err := s.db.Update(write); err != nil {
			return err
		}
		_ = evenHeaders(s.db) // The write is durable, so it must not be reported as failed.
		return nil
	})
}

// beginLog tells relay.db of the log before that holds a write, so that a log
// which has gone after a crash is missed.
func (s *Store) beginLog() error {
	if err := s.wal.begin(); err != nil {
		return err
	}
	return s.writeFile(beginLogging)
}

func beginLogging(tx *bbolt.Tx) error { return tx.Bucket(metaBucket).Put(loggingKey, []byte{1}) }
func endLogging(tx *bbolt.Tx) error   { return tx.Bucket(metaBucket).Delete(loggingKey) }

// writeFile writes to relay.db in one transaction. It needs no lock.
func (s *Store) writeFile(steps ...func(*bbolt.Tx) error) error {
	return s.guarded(func() error {
		return s.db.Update(func(tx *bbolt.Tx) (err error) {
			for _, step := range steps {
				err = errors.Join(err, step(tx))
			}
			return err
		})
	})
}

// copyTo is writeTo, and notes how far into the log that has got.
func (r *recent) copyTo(tx *bbolt.Tx) error {
	return errors.Join(r.writeTo(tx), tx.Bucket(metaBucket).Put(copiedKey, numberKey(r.last)))
}

func (r *recent) writeTo(tx *bbolt.Tx) (err error) {
	var at place
	var bucket *bbolt.Bucket
	for e := range r.all() {
		if e.place != at {
			if bucket, err = makeBucket(tx, e.place); err != nil {
				return err
			}
			// Most tables grow at their end, where bbolt would leave each page half empty.
			at, bucket.FillPercent = e.place, 0.9
		}
		if e.value == nil {
			err = bucket.Delete(e.key)
		} else {
			err = bucket.Put(e.key, e.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func makeBucket(tx *bbolt.Tx, p place) (*bbolt.Bucket, error) {
	tenant, err := tx.Bucket(tenantsBucket).CreateBucketIfNotExists([]byte(p.tenant))
	if err != nil {
		return nil, err
	}
	return tenant.CreateBucketIfNotExists([]byte(p.table))
}
