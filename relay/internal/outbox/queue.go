package outbox

import (
	"cmp"
	"slices"
)

// queue holds the jobs that are ready. The most urgent go first. Within a priority the
// agents take turns, so that one agent's backlog delays another by one job.
type queue struct {
	backlogs map[share]*backlog
	lastTurn uint64
}

// share is one agent at one priority.
type share struct {
	agent string
	rank  int
}

// backlog holds a share's jobs, oldest first, and its place among the others.
type backlog struct {
	share
	turn uint64
	jobs []*job
}

func byAge(a, b *job) int {
	x, y := &a.record.Thread, &b.record.Thread
	return cmp.Or(x.Created.Compare(y.Created), cmp.Compare(x.Ref, y.Ref))
}

func (q *queue) empty() bool { return len(q.backlogs) == 0 }

func (q *queue) nextTurn() uint64 {
	q.lastTurn++
	return q.lastTurn
}

func (q *queue) push(j *job) {
	owner := share{j.record.Agent(), j.record.Thread.Priority.Rank()}
	b := q.backlogs[owner]
	if b == nil {
		if q.backlogs == nil {
			q.backlogs = map[share]*backlog{}
		}
		b = &backlog{share: owner, turn: q.nextTurn()}
		q.backlogs[owner] = b
	}
	// A post that did not go through keeps its turn. Otherwise a rate limit that refuses
	// every second post could refuse the same agent each time.
	if j.turn > 0 && j.delivery.Post.ID == "" {
		b.turn = min(b.turn, j.turn)
	}
	i, _ := slices.BinarySearchFunc(b.jobs, j, byAge)
	b.jobs, j.queued = slices.Insert(b.jobs, i, j), q
}

func (q *queue) pop() *job {
	var first *backlog
	for _, b := range q.backlogs {
		if first == nil || cmp.Or(first.rank-b.rank, cmp.Compare(b.turn, first.turn)) < 0 {
			first = b
		}
	}
	j := first.jobs[0]
	j.queued, j.running, j.turn = nil, true, first.turn
	first.jobs[0] = nil
	if first.jobs, first.turn = first.jobs[1:], q.nextTurn(); len(first.jobs) == 0 {
		delete(q.backlogs, first.share)
	}
	return j
}

func (q *queue) remove(j *job) {
	j.queued = nil
	for owner, b := range q.backlogs {
		if b.jobs = slices.DeleteFunc(b.jobs, func(other *job) bool { return other == j }); len(b.jobs) == 0 {
			delete(q.backlogs, owner)
		}
	}
}
