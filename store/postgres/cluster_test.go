package postgres

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"messrelay/internal/testing/pgtest"
	"messrelay/mess"
	"messrelay/store"
)

func join(t *testing.T, s *Store) store.Lease {
	t.Helper()
	lease, err := s.Join(t.Context(), func(_ context.Context, question []byte) []byte { return append(question, '!') })
	ok(t, err)
	return lease
}

// claim takes up to three, and returns the work that a lease then covers, in one string.
func claim(t *testing.T, lease store.Lease, work ...string) string {
	_, censusErr := lease.Census(t.Context())
	_, claimErr := lease.Claim(t.Context(), work, 3)
	census, err := lease.Census(t.Context())
	if err = errors.Join(censusErr, claimErr, err); err != nil {
		t.Error(err)
	}
	return strings.Join(slices.Sorted(maps.Keys(census.Ours)), "")
}

func holds(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("it holds %q, want %q", got, want)
	}
}

func onlyFreeWorkIsClaimed(t *testing.T, url string) {
	first, second := join(t, open(t, url)), join(t, open(t, url))
	holds(t, claim(t, first, "a", "b", "c", "d"), "abc")
	holds(t, claim(t, second, "c", "d"), "d")
	ok(t, first.Release(t.Context(), []string{"b", "d"}))
	holds(t, claim(t, second, "b", "c"), "bd")
	if census, _ := first.Census(t.Context()); census.Replicas != 2 || len(census.Theirs) != 2 {
		t.Errorf("the census is %+v", census)
	}
	second.End()
	holds(t, claim(t, first, "a", "b", "c", "d"), "abcd")
}

func oneWinner(t *testing.T, url string) {
	leases := []store.Lease{join(t, open(t, url)), join(t, open(t, url)), join(t, open(t, url))}
	claimed := make([]string, len(leases))
	var all sync.WaitGroup
	for i, lease := range leases {
		all.Go(func() { claimed[i] = claim(t, lease, "a") })
	}
	all.Wait()
	slices.Sort(claimed)
	holds(t, strings.Join(claimed, ","), ",,a")
}

func oneAllowance(t *testing.T, url string) {
	replicas, hourly := []*Store{open(t, url), open(t, url)}, store.Allowance{Name: "bot", Every: time.Hour, Burst: 3}
	for i, step := range []struct {
		calls             int
		longestWait, want time.Duration
	}{{2, 0, 0}, {2, 0, time.Hour}, {1, 0, 0}, {1, 0, time.Hour}, {1, time.Hour, time.Hour}, {1, time.Hour, 2 * time.Hour}, {1, 0, 2 * time.Hour}} {
		wait, err := replicas[i%2].Spend(t.Context(), hourly, step.calls, step.longestWait)
		if ok(t, err); wait.Round(time.Hour) != step.want || step.want == 0 && wait != 0 {
			t.Errorf("step %d waits %v, want %v", i, wait, step.want)
		}
	}
}

func noAnswerFromTheDead(t *testing.T, url string) {
	asked, refused := make(chan bool, 1), make(chan error, 1)
	lease, err := open(t, url).Join(t.Context(), func(ctx context.Context, _ []byte) []byte {
		asked <- true
		<-ctx.Done()
		return nil
	})
	ok(t, err)
	claim(t, lease, "a")
	other := open(t, url)
	go func() {
		_, err := other.Ask(t.Context(), "a", []byte("hello"))
		refused <- err
	}()
	receive(t, asked)
	lease.End()
	if err := receive(t, refused); mess.CodeOf(err) != mess.Unavailable {
		t.Errorf("asking one that has gone got %v", err)
	}
}

func fencing(t *testing.T, url string) {
	old := join(t, open(t, url))
	holds(t, claim(t, old, "a"), "a")
	create(t, old.Fenced())

	// The server's word counts, whatever the replica still believes.
	ok(t, pgtest.Exec(url, `UPDATE replicas SET expires = now()`))
	if _, err := old.Fenced().Commit(t.Context(), "home", creating()); mess.CodeOf(err) != mess.Unavailable || old.Err() == nil {
		t.Errorf("a commit after the lease got %v", err)
	}
	next := join(t, open(t, url))
	eventually(t, "another has the work", func() bool { return claim(t, next, "a") == "a" })
	if usage, _ := next.Fenced().Usage(t.Context(), "home"); usage.Open != 1 {
		t.Errorf("%d threads were stored", usage.Open)
	}

	// As after a pause, before the alarm has had its turn.
	paused := &lease{}
	paused.Context, paused.cancel = context.WithCancel(t.Context())
	paused.deadline.Store(new(time.Now().Add(-time.Second)))
	call, cancel := context.WithCancel(paused)
	defer cancel()
	if paused.Err() == nil || call.Err() == nil {
		t.Error("a lease, or a call in it, outlives its deadline")
	}
}

func pinsAndQuestions(t *testing.T, url string) {
	holder, other := open(t, url), open(t, url)
	changed := make(chan string, 10)
	defer other.WatchPins("home", func(key string) { changed <- key })()
	holder.Pin("home", "health", []byte("good"))
	lease := join(t, holder)
	if key := receive(t, changed); key != "health" || string(other.Pinned("home", key)) != "good" || other.Pinned("lab", key) != nil {
		t.Errorf("%q is pinned as %q", key, other.Pinned("home", key))
	}

	if _, err := other.Ask(t.Context(), "a", []byte("hello")); mess.CodeOf(err) != mess.Unavailable {
		t.Errorf("asking nobody got %v", err)
	}
	claim(t, lease, "a")
	long := strings.Repeat("\x00", 100_000)
	if answer, err := other.Ask(t.Context(), "a", []byte(long)); string(answer) != long+"!" {
		t.Errorf("the answer has %d bytes: %v", len(answer), err)
	}

	lease.End()
	if key := receive(t, changed); other.Pinned("home", key) != nil {
		t.Error("a pin outlives its lease")
	}
}
