package outbox

import (
	"cmp"
	"slices"
)

// readyList holds the jobs that are ready. The most urgent go first. Within a priority the
// agents take turns, so that one agent's backlog delays another by one job.
type readyList struct {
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

func (list *readyList) empty() bool { return len(list.backlogs) == 0 }

func (list *readyList) nextTurn() uint64 {
	list.lastTurn++
	return list.lastTurn
}

func (list *readyList) push(j *job) {
	owner := share{j.record.Agent(), j.record.Thread.Priority.Rank()}
	b := list.backlogs[owner]
	if b == nil {
		if list.backlogs == nil {
			list.backlogs = map[share]*backlog{}
		}
		b = &backlog{share: owner, turn: list.nextTurn()}
		list.backlogs[owner] = b
	}
	// A post that did not go through keeps its turn. Otherwise a rate limit that refuses
	// every second post could refuse the same agent each time.
	if j.turn > 0 && j.delivery.Post.ID == "" {
		b.turn = min(b.turn, j.turn)
	}
	i, _ := slices.BinarySearchFunc(b.jobs, j, byAge)
	b.jobs, j.queued = slices.Insert(b.jobs, i, j), list
}

func (list *readyList) pop() *job {
	var first *backlog
	for _, b := range list.backlogs {
		if first == nil || cmp.Or(first.rank-b.rank, cmp.Compare(b.turn, first.turn)) < 0 {
			first = b
		}
	}
	j := first.jobs[0]
	j.queued, j.running, j.turn = nil, true, first.turn
	first.jobs[0] = nil
	if first.jobs, first.turn = first.jobs[1:], list.nextTurn(); len(first.jobs) == 0 {
		delete(list.backlogs, first.share)
	}
	return j
}

func (list *readyList) remove(j *job) {
	j.queued = nil
	for owner, b := range list.backlogs {
		if b.jobs = slices.DeleteFunc(b.jobs, func(other *job) bool { return other == j }); len(b.jobs) == 0 {
			delete(list.backlogs, owner)
		}
	}
}
