//go:build linux

package soak

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"messrelay/internal/testing/sim"
)

// waitLimit bounds one story, and the wait for everything to settle.
var waitLimit = 3 * time.Minute

type size struct {
	requests, tenants, kills int
	// replicas, if more than one, share a PostgreSQL store.
	replicas int
	// atOnce is how many stories are under way.
	atOnce int
	// seed fixes each story and the order of faults, but not how they interleave.
	seed uint64
	// program and plots, if set, stand in for the usual ones.
	program string
	plots   []func(*story)
}

const (
	strikeEvery = 3
	dropEvery   = 50
)

// run is one soak.
type run struct {
	size
	saboteur

	mu       sync.Mutex
	promises []promises
	// begun holds when each story began that is under way.
	begun map[int]time.Time
}

// play returns once every story has ended, and fails with the first that does. The last daemon serves the last
// fifth of them, to show whether it grows.
func play(t testing.TB, s size) *run {
	r := &run{size: s, promises: make([]promises, s.tenants), begun: map[int]time.Time{}, saboteur: saboteur{
		world: newWorld(t, s.tenants, s.replicas), random: rand.New(rand.NewPCG(s.seed, 0)),
		counts: map[string]int{}, rivalFiles: map[int][]string{}, nextSpoiled: map[int]int{},
	}}
	for _, h := range r.hosts {
		h.program = cmp.Or(s.program, h.program)
	}
	if s.plots == nil {
		r.plots = plots
	}
	r.revive()
	var stories errgroup.Group
	stories.SetLimit(s.atOnce)
	// A failure to restart ends the test, which its stories must not outlive.
	ctx, cancel := context.WithCancelCause(t.Context())
	defer func() { cancel(nil); _ = stories.Wait() }()
	for n := 0; n < s.requests && ctx.Err() == nil; n++ {
		stories.Go(func() error {
			if err := r.tell(ctx, n); err != nil {
				cancel(err)
			}
			return nil
		})
		if n%1000 == 999 {
			t.Logf("%s: %d requests begun", time.Now().Format(time.TimeOnly), n+1)
		}
		if n%strikeEvery == 0 {
			r.strike(n / strikeEvery)
		}
		if n%dropEvery == dropEvery/2 {
			r.dropSockets()
		}
		for due := min(s.kills, (n+1)*s.kills*5/(s.requests*4)); r.counts["kills"] < due; {
			if until(ctx, r.nobodyStarves) != nil || ctx.Err() != nil {
				break
			}
			time.Sleep(time.Duration(r.random.IntN(100)) * time.Millisecond)
			r.kill(r.counts["kills"]+2 <= s.kills && r.random.IntN(10) == 0)
		}
		if r.counts["kills"] == s.kills {
			r.revive()
		}
	}
	if _ = stories.Wait(); ctx.Err() != nil {
		r.revive()
		t.Fatalf("%v\nthe daemons' goroutines: %v", context.Cause(ctx), autopsy(r.hosts).places)
	}
	for i := range r.promises {
		r.promises[i].tenant, r.promises[i].rivalFiles = i, r.rivalFiles[i]
	}
	return r
}

// nobodyStarves holds kills back. A daemon must live for five seconds to resend
// a card that may have been posted.
func (r *run) nobodyStarves() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, at := range r.begun {
		if time.Since(at) > waitLimit/3 {
			return false
		}
	}
	return true
}

func (r *run) tell(ctx context.Context, n int) error {
	r.mu.Lock()
	r.begun[n] = time.Now()
	r.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	t, request := r.world.tenants[n%len(r.promises)], n/len(r.promises)
	s := newStory(ctx, t, request, r.seed)
	s.step("signing up", t.signedUp)
	r.plots[(request+t.number)%len(r.plots)](s)
	if s.err != nil {
		return fmt.Errorf("%w\n%s", s.err, s.describe())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.begun, n)
	r.promises[t.number].requests = append(r.promises[t.number].requests, s.acknowledged)
	return nil
}

// settle checks each tenant again and again, until its findings are as wanted or
// waitLimit runs out. It returns the last findings and sights.
func (r *run) settle(wanted func(findings) bool) (findings, []sight) {
	ctx, cancel := context.WithTimeout(r.t.Context(), waitLimit)
	defer cancel()
	all, sights := findings{}, make([]sight, len(r.promises))
	for i, t := range r.world.tenants {
		if until(ctx, func() bool { return t.hasDelivered(r.t.Context()) }) != nil {
			r.t.Errorf("%s still has cards to deliver", t.name)
		}
		r.promises[i].repeatsRemarks = t.lacksHistory()
		for {
			for _, a := range r.promises[i].requests {
				t.settleUncertain(ctx, a.mark, a.ref)
			}
			var err error
			sights[i], err = t.observe(r.t.Context())
			must(r.t, err)
			f := findings{}
			if f.check(r.promises[i], sights[i]); wanted(f) || pause(ctx, time.Second/2) != nil {
				for b, cases := range f {
					all[b] = append(all[b], cases...)
				}
				break
			}
		}
	}
	return all, sights
}

func none(f findings) bool { return len(f) == 0 }

// weigh requires that every promise is kept, and then ends the daemons to see
// what they held together.
func (r *run) weigh() (footprint, []sight) {
	r.awaitQuiet()
	found, sights := r.settle(none)
	// A replica loads a tenant at its first call, which a new one may not have had.
	for _, t := range r.world.tenants {
		t.visitReplicas(r.t.Context())
	}
	held := autopsy(r.hosts)
	found.checkSealed("the store", r.stored())
	if !none(found) {
		r.t.Errorf("with the seed %d:\n%s", r.seed, found)
	}
	return held, sights
}

// awaitQuiet returns once the daemon is connected and has stopped reading history.
func (r *run) awaitQuiet() {
	ctx, cancel := context.WithTimeout(r.t.Context(), waitLimit)
	defer cancel()
	for last := -1; ; must(r.t, pause(ctx, time.Second/2)) {
		reads, connected := 0, true
		for _, t := range r.world.tenants {
			reads, connected = reads+t.chat.Calls(sim.ReadBack), connected && t.chat.Connected()
		}
		if reads == last && connected {
			return
		}
		last = reads
	}
}

// What a daemon that has worked may hold beyond a new one with the same store.
const (
	spareGoroutines = 8
	spareHeapMB     = 8
)

func (f footprint) outgrows(fresh footprint) bool {
	return f.goroutines > fresh.goroutines+f.daemons*spareGoroutines || f.heapMB > fresh.heapMB+f.daemons*spareHeapMB
}

// judge checks the daemon that did the last of the work, and then a new one.
func (r *run) judge() (worn, fresh footprint, sights []sight) {
	worn, sights = r.weigh()
	if r.t.Failed() {
		r.t.FailNow()
	}
	r.revive()
	fresh, _ = r.weigh()
	// A daemon that has had little to do may not have collected yet.
	if fresh.goroutines == 0 || worn.goroutines == 0 || worn.collections == 0 && r.requests >= 1000 {
		r.t.Errorf("the daemons' goroutines or collections could not be read from their logs: %v, and %v", worn, fresh)
	}
	if worn.outgrows(fresh) {
		r.t.Errorf("the daemon grew to %v, where a new one has %v\n%v\n%v", worn, fresh, worn.places, fresh.places)
	}
	return worn, fresh, sights
}
