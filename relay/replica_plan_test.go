package relay

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"messrelay/store"
)

// contest has replicas take turns at some groups, with no store.
type contest struct {
	groups   []string
	replicas []*replica
	holders  map[string]*replica
	// stuck is counted among the replicas, and takes no turn.
	stuck int
	now   time.Time
}

// run returns how many groups each replica has after a while, and how many were claimed.
func (c *contest) run(while time.Duration) (shares []int, moves int) {
	for end := c.now.Add(while); c.now.Before(end); c.now = c.now.Add(turnPause) {
		shares = nil
		for _, p := range c.replicas {
			census := store.Census{Replicas: len(c.replicas) + c.stuck, Ours: map[string]bool{}, Theirs: map[string]bool{}}
			for group, holder := range c.holders {
				if holder == p {
					census.Ours[group] = true
				} else if slices.Contains(c.replicas, holder) {
					census.Theirs[group] = true
				}
			}
			next := p.plan(census, c.groups, nil, c.now)
			claimed := slices.Concat(next.take, next.offered[:min(max(next.room, 0), len(next.offered))])
			for _, group := range claimed {
				c.holders[group] = p
			}
			for _, group := range next.release {
				delete(c.holders, group)
			}
			shares, moves = append(shares, len(census.Ours)+len(claimed)-len(next.release)), moves+len(claimed)
		}
	}
	return shares, moves
}

func TestGroupsAreSpreadWithFewMoves(t *testing.T) {
	t.Parallel()
	c := &contest{holders: map[string]*replica{}, replicas: []*replica{{}}, now: time.Now()}
	for i := range 64 {
		c.groups = append(c.groups, fmt.Sprint(i))
	}
	expect := func(what string, while time.Duration, want string) {
		t.Helper()
		if got := fmt.Sprint(c.run(while)); got != want {
			t.Errorf("%s, the shares and the moves are %s, want %s", what, got, want)
		}
	}
	expect("alone", turnPause, "[64] 64")
	c.replicas = append(c.replicas, &replica{}, &replica{})
	expect("after two have joined", 10*time.Second, "[22 22 20] 42")
	expect("left in peace", 10*time.Minute, "[22 22 20] 0")
	c.replicas = c.replicas[1:]
	expect("after a death", turnPause, "[32 32] 22")
	c.stuck = 1
	expect("beside one that takes nothing", orphanCalm, "[32 32] 4")
	c.stuck, c.replicas = 0, append(c.replicas, &replica{})
	expect("once that one works", 2*orphanCalm, "[22 22 20] 20")
}
