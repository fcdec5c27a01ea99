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
	"messrelay/internal/testing/sim/slacksim"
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

// kill crashes a daemon and starts another. If twice, one in between is crashed while it
// starts. Every other time, a replica stays down until the next kill.
func (s *saboteur) kill(twice bool) {
	s.revive()
	h := pick(s.random, s.hosts...)
	h.latest().end(syscall.SIGKILL)
	s.counts["kills"]++
	if twice {
		starting := h.launch()
		time.Sleep(time.Duration(s.random.IntN(150)) * time.Millisecond)
		starting.end(syscall.SIGKILL)
		s.counts["kills"]++
	}
	if len(s.hosts) == 1 || s.random.IntN(2) == 0 {
		h.start()
	}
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
		s.anyTenant(func(t *tenant) bool { return t.platform == "discord" }).chat.Inject(sim.Fault{Effect: sim.Unavailable, Call: discordsim.CallAnswer})
	}},
	{"429s", func(s *saboteur, c chat) {
		c.Inject(sim.Fault{Effect: sim.RateLimited, Call: s.anyCall(), RetryAfter: time.Second})
	}},
	{"replays", func(s *saboteur, c chat) { c.Redeliver(1 + s.random.IntN(10)) }},
	{"GitHub races", func(s *saboteur, _ chat) { s.raceOnGitHub() }},
	{"expired Slack tokens", func(s *saboteur, _ chat) { s.expireToken() }},
}

func (s *saboteur) anyCall() sim.Call {
	return pick(s.random, sim.PostCard, sim.PostReply, sim.EditCard, sim.React, sim.ReadBack, sim.Download)
}

// anyTenant picks one that fits, or returns nil.
func (s *saboteur) anyTenant(fits func(*tenant) bool) *tenant {
	for _, i := range s.random.Perm(len(s.tenants)) {
		if fits(s.tenants[i]) {
			return s.tenants[i]
		}
	}
	return nil
}

// strike does the nth piece of mischief. Each kind comes in turn, on any tenant's chat.
func (s *saboteur) strike(n int) {
	kind := mischief[n%len(mischief)]
	kind.do(s, pick(s.random, s.tenants...).chat)
	s.counts[kind.name]++
}

// expireToken makes the relay renew a workspace's token, at times without getting the new one.
func (s *saboteur) expireToken() {
	t := s.anyTenant(func(t *tenant) bool { return t.platform == "slack" && t.setup != "" })
	if t == nil || len(t.chat.Messages(t.channel)) == 0 {
		return
	}
	if s.random.IntN(3) == 0 {
		t.chat.Inject(sim.Fault{Effect: sim.LostAnswer, Call: "oauth.v2.access"})
	}
	t.chat.(*slacksim.Server).ExpireTokens()
}

// dropSockets cuts a chat's sockets, with or without a session to resume.
func (s *saboteur) dropSockets() {
	s.counts["dropped sockets"]++
	c := pick(s.random, s.tenants...).chat
	ways := []func(){func() {
		c.SetReachable(false)
		time.Sleep(50 * time.Millisecond)
		c.SetReachable(true)
	}}
	switch c := c.(type) {
	case *discordsim.Server:
		ways = append(ways, c.CutSockets, c.RequestReconnect)
	case *slacksim.Server:
		ways = append(ways, func() { c.Disconnect("refresh_requested") })
	}
	pick(s.random, ways...)()
}

// raceOnGitHub has another writer push, at worst just before the relay does.
func (s *saboteur) raceOnGitHub() {
	t := s.anyTenant(func(t *tenant) bool { return t.github != nil })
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
