package postgres

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"messrelay/store"
)

// maxGroup bounds how long the first write of a transaction waits for the rest.
const maxGroup = 256

// job is one Commit.
type job struct {
	store.Write
	// under is the term that fences it, or nil.
	under *term
	// claimed is set by whoever comes first: its transaction, or a caller who gives up.
	claimed atomic.Bool
	// taken says that it was the transaction.
	taken bool

	committed store.Committed
	err       error
	done      chan struct{}
}

// queue holds a tenant's writes that wait for a transaction.
type queue struct {
	mu       sync.Mutex
	jobs     []*job
	draining bool
}

// add reports whether the caller must see to it that the queue is drained.
func (q *queue) add(j *job) (first bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.jobs, first, q.draining = append(q.jobs, j), !q.draining, true
	return first
}

// next returns the next group. Once that is empty, the draining is over.
func (q *queue) next() []*job {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.jobs = slices.DeleteFunc(q.jobs, func(j *job) bool { return j.claimed.Load() })
	jobs := slices.Clone(q.jobs[:min(len(q.jobs), maxGroup)])
	q.jobs, q.draining = slices.Delete(q.jobs, 0, len(jobs)), len(jobs) > 0
	return jobs
}

// Commit implements store.Store. A panic in Decide is returned as an error. After
// a mess.Unavailable refusal the write may have been stored, which its Key tells.
func (s *Store) Commit(ctx context.Context, tenant store.Tenant, w store.Write) (store.Committed, error) {
	return s.commit(ctx, tenant, w, nil)
}

// commit is fenced by a term, unless that is nil. Writes that queue up behind a
// transaction share the next one.
func (s *Store) commit(ctx context.Context, tenant store.Tenant, w store.Write, under *term) (store.Committed, error) {
	j := &job{Write: w, under: under, done: make(chan struct{})}
	err := s.call(ctx, func(ctx context.Context) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if q := &s.local(tenant).queue; q.add(j) {
			go s.drain(tenant, q)
		}
		select {
		case <-j.done:
		case <-ctx.Done():
			if j.claimed.CompareAndSwap(false, true) {
				return ctx.Err()
			}
			<-j.done // It has been decided, so the caller must learn whether it was stored.
		}
		return nil
	})
	if err != nil {
		return store.Committed{}, err
	}
	return j.committed, j.err
}

func (s *Store) drain(tenant store.Tenant, q *queue) {
	for jobs := q.next(); len(jobs) > 0; jobs = q.next() {
		s.commitGroup(tenant, jobs)
	}
}

// errUnchanged rolls back a transaction in which no write had anything to store.
var errUnchanged = errors.New("nothing changed")

func (s *Store) commitGroup(tenant store.Tenant, jobs []*job) {
	g := newGroup(jobs, &s.cache)
	err := s.update(context.Background(), tenant, g.read, g.write)
	if errors.Is(err, errUnchanged) {
		err = nil
	}
	// Short of an outage, nothing was stored, and the fault may be one write's own.
	apart := err != nil && len(jobs) > 1 && !errors.Is(err, errUnavailable)
	for _, j := range jobs {
		if apart {
			s.commitGroup(tenant, []*job{j})
			continue
		}
		if err != nil {
			j.committed, j.err = store.Committed{}, err
		}
		close(j.done)
	}
}
