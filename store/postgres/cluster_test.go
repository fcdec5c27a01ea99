package postgres

import (
	"context"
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

// claim returns the work that a lease then covers, in one string.
func claim(t *testing.T, lease store.Lease, groups ...[]string) string {
	claimed, err := lease.Claim(t.Context(), groups)
	if err != nil {
		t.Error(err)
	}
	return strings.Join(slices.Sorted(maps.Keys(claimed)), "")
}

func holds(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("it holds %q, want %q", got, want)
	}
}

func groupsGoWhole(t *testing.T, url string) {
	first, second := join(t, open(t, url)), join(t, open(t, url))
	holds(t, claim(t, first, []string{"a", "b"}), "ab")
	holds(t, claim(t, second, []string{"b", "c"}, []string{"d"}), "d")
	ok(t, first.Release(t.Context(), []string{"b", "d"}))
	holds(t, claim(t, second, []string{"b", "c"}), "bcd")
	second.End()
	holds(t, claim(t, first, []string{"a", "b", "c", "d"}), "abcd")
}

func oneWinner(t *testing.T, url string) {
	leases := []store.Lease{join(t, open(t, url)), join(t, open(t, url)), join(t, open(t, url))}
	claimed := make([]string, len(leases))
	eventually(t, "one has the group", func() bool {
		var all sync.WaitGroup
		for i, lease := range leases {
			all.Go(func() { claimed[i] = claim(t, lease, []string{"a", "b", "c"}) })
		}
		all.Wait()
		return strings.Join(claimed, "") != ""
	})
	slices.Sort(claimed)
	holds(t, strings.Join(claimed, ","), ",,abc")
}

func fencing(t *testing.T, url string) {
	old := join(t, open(t, url))
	holds(t, claim(t, old, []string{"a"}), "a")
	create(t, old.Fenced())

	// The server's word counts, whatever the replica still believes.
	ok(t, pgtest.Exec(url, `UPDATE replicas SET expires = now()`))
	if _, err := old.Fenced().Commit(t.Context(), "home", creating()); mess.CodeOf(err) != mess.Unavailable || old.Err() == nil {
		t.Errorf("a commit after the lease got %v", err)
	}
	next := join(t, open(t, url))
	eventually(t, "another has the work", func() bool { return claim(t, next, []string{"a"}) == "a" })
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
	claim(t, lease, []string{"a"})
	long := strings.Repeat("\x00", 100_000)
	if answer, err := other.Ask(t.Context(), "a", []byte(long)); string(answer) != long+"!" {
		t.Errorf("the answer has %d bytes: %v", len(answer), err)
	}

	lease.End()
	if key := receive(t, changed); other.Pinned("home", key) != nil {
		t.Error("a pin outlives its lease")
	}
}
