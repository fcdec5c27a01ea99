//go:build linux

package soak

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/githubsim"
)

// saboteur makes things go wrong, and counts them.
type saboteur struct {
	*world
	random *rand.Rand
	counts map[string]int
	// rivalFiles holds the paths that another writer committed, by tenant.
	rivalFiles map[int][]string
	// nextSpoiled holds after how many pushes one may be spoiled again, by tenant.
	nextSpoiled map[int]int
}

func pick[T any](random *rand.Rand, of ...T) T { return of[random.IntN(len(of))] }

// kill crashes the daemon and starts another. If twice, one in between is
// crashed while it starts.
func (s *saboteur) kill(twice bool) {
	s.latest().end(syscall.SIGKILL)
	s.counts["kills"]++
	if twice {
		starting := s.launch()
		time.Sleep(time.Duration(s.random.IntN(150)) * time.Millisecond)
		starting.end(syscall.SIGKILL)
		s.counts["kills"]++
	}
	s.start()
}

var mischief = []struct {
	name string
	do   func(*saboteur, chat)
}{
	{"lost answers", func(s *saboteur, c chat) {
		c.Inject(sim.Fault{Effect: sim.LostAnswer, Call: pick(s.random, sim.PostCard, sim.PostCard, sim.PostReply, sim.EditCard, sim.OpenThread, sim.React)})
	}},
	{"failed calls", func(s *saboteur, c chat) {
		c.Inject(sim.Fault{Effect: pick(s.random, sim.LostRequest, sim.Unavailable), Call: s.anyCall()})
	}},
	{"failed acknowledgements", func(s *saboteur, _ chat) {
		pick(s.random, s.discord...).Inject(sim.Fault{Effect: sim.Unavailable, Call: discordsim.CallAnswer})
	}},
	{"429s", func(s *saboteur, c chat) {
		c.Inject(sim.Fault{Effect: sim.RateLimited, Call: s.anyCall(), RetryAfter: time.Second})
	}},
	{"replays", func(s *saboteur, c chat) { c.Redeliver(1 + s.random.IntN(10)) }},
	{"GitHub races", func(s *saboteur, _ chat) { s.raceOnGitHub() }},
}

func (s *saboteur) anyCall() sim.Call {
	return pick(s.random, sim.PostCard, sim.PostReply, sim.EditCard, sim.React, sim.ReadBack, sim.Download)
}

// strike does the nth piece of mischief. Each kind comes in turn, on each chat.
func (s *saboteur) strike(n int) {
	kind := mischief[n%len(mischief)]
	kind.do(s, []chat{pick(s.random, s.discord...), s.slack, s.telegram}[n/len(mischief)%platforms])
	s.counts[kind.name]++
}

// dropSockets cuts a chat's sockets, with or without a session to resume.
func (s *saboteur) dropSockets() {
	s.counts["dropped sockets"]++
	discord := pick(s.random, s.discord...)
	pick(s.random,
		discord.CutSockets,
		discord.RequestReconnect,
		func() { discord.SetReachable(false); discord.SetReachable(true) },
		func() { s.slack.Disconnect("refresh_requested") },
		func() { s.slack.SetReachable(false); s.slack.SetReachable(true) },
		func() {
			s.telegram.SetReachable(false)
			time.Sleep(50 * time.Millisecond)
			s.telegram.SetReachable(true)
		},
	)()
}

// raceOnGitHub has another writer push, at worst just before the relay does.
func (s *saboteur) raceOnGitHub() {
	t := s.tenants[s.random.IntN(len(s.tenants))/repositoryEvery*repositoryEvery]
	change := githubsim.Change{Message: "Add a note", Write: map[string]string{fmt.Sprintf("notes/%d.md", s.random.Uint32()): "A note\n"}}
	// A spoiled push is retried at the mirror's slow pace, so they must not pile up.
	if pushes := t.github.Counts().Commits; pushes >= s.nextSpoiled[t.number] {
		s.nextSpoiled[t.number] = pushes + 2
		if s.random.IntN(3) > 0 {
			t.github.CommitBeforeNextUpdate(change)
		} else {
			t.github.Inject(githubsim.Fault{Call: githubsim.UpdateRef, Effect: pick(s.random, githubsim.LandThenFail, githubsim.LandThenHangUp)})
		}
		return
	}
	t.github.Commit(change)
	for path := range change.Write {
		s.rivalFiles[t.number] = append(s.rivalFiles[t.number], path)
	}
}
