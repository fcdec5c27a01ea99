package bolt

import (
	"cmp"
	"iter"
	"slices"

	"messrelay/store"
)

const (
	// maxBatch bounds how long the first writer of a commit waits for the rest.
	maxBatch = 256
	// fairShare is one tenant's most in a commit once several write to the store,
	// so that a flood from one adds little to the others' waits.
	fairShare = 4
)

// queue chooses the jobs of each commit. Only the writer uses it.
type queue struct {
	arriving <-chan *job
	// jobs holds those that have arrived, in that order.
	jobs []*job
	// sole is the one tenant that has written, until the store is shared.
	sole   store.Tenant
	shared bool
}

func (q *queue) empty() bool { return len(q.jobs) == 0 }

func (q *queue) add(j *job) {
	q.jobs, q.sole = append(q.jobs, j), cmp.Or(q.sole, j.tenant)
	q.shared = q.shared || j.tenant != "" && j.tenant != q.sole
}

// batch is the jobs of one commit.
type batch struct {
	from *queue
	jobs []*job
	// taken counts each tenant's.
	taken map[store.Tenant]int
}

func (q *queue) newBatch() *batch {
	b := &batch{from: q, taken: map[store.Tenant]int{}}
	b.admit()
	return b
}

// each yields the jobs, and then those that have arrived meanwhile.
func (b *batch) each() iter.Seq[*job] {
	return func(yield func(*job) bool) {
		for i := 0; i < len(b.jobs) && yield(b.jobs[i]); i++ {
			if i == len(b.jobs)-1 {
				b.admit()
			}
		}
	}
}

// admit adds the jobs that are already waiting, as far as there is room for them.
func (b *batch) admit() {
	q := b.from
	for more := true; more; {
		select {
		case j := <-q.arriving:
			q.add(j)
		default:
			more = false
		}
	}
	q.jobs = slices.DeleteFunc(q.jobs, func(j *job) bool {
		if len(b.jobs) == maxBatch || q.shared && b.taken[j.tenant] >= fairShare {
			return false
		}
		b.taken[j.tenant]++
		b.jobs = append(b.jobs, j)
		return true
	})
}
