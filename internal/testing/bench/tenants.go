package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

var (
	busiestCPU     = line{"Three replicas, one Discord bot: the busiest one's share of their processor time", "%", 50}
	busiestTenants = line{"Its share of the tenants", "%", 50}
	rejoinedCPU    = line{"Its share of the processor time after a death and a join", "%", 50}
	rejoinedShare  = line{"And of the tenants", "%", 50}
	rebalance      = line{"From that join until the tenants are spread", seconds, 0}
	fleetTenants   = line{"Stored tenants on those replicas", "", 0}
	fleetRequests  = line{"Requests made to them, each answered by a tap", "", 0}
	fleetCalls     = line{"Calls to Discord for each, the takeover's included", "", 0}
	lostRequests   = line{"Requests, cards and answers lost", "", noneAllowed}
	doubled        = line{"The same, doubled", "", noneAllowed}
	fleetPost      = line{"Request to post outside the takeover, 99th percentile", ms, 1000}
	fleetMedian    = line{"Its median", ms, 0}
	postBefore     = line{"That percentile before the kill", ms, 1000}
	postAfter      = line{"And from the join on, the moves of tenants included", ms, 1000}
	promptAgain    = line{"From the kill until the last request, before the join, whose post took over a second", seconds, 0}
	takeover       = line{"From the kill until the other two have all tenants", seconds, 0}
	caughtUp       = line{"And until the requests made meanwhile are posted", seconds, 0}
	fleetStart     = line{"From the replicas' start until the tenants are spread", seconds, 0}
	fleetMemory    = line{"The largest replica at the end", megabytes, 0}

	fleetLines = []line{
		busiestCPU, busiestTenants, rejoinedCPU, rejoinedShare, rebalance, fleetTenants, fleetRequests, fleetCalls, lostRequests, doubled,
		fleetPost, fleetMedian, postBefore, postAfter, takeover, caughtUp, promptAgain, fleetStart, fleetMemory,
	}
)

// errand is one request, from the agent's first try to its result.
type errand struct {
	guild  guild
	number int
	asked  time.Time
	// posted is zero if no card ever came.
	posted time.Time
	// answered is set once the agent's wait has brought the result.
	answered bool
}

func (e *errand) words() string { return fmt.Sprintf("Errand %d.", e.number) }

// measureFleet has requests come at random, to tenants picked at random, through three stretches:
// with three replicas, after the one with the bot has been killed, and after it has joined again.
func measureFleet(s *scope, p plan, record recorder) {
	f := newFleet(s, p.program, p.tenants, 3)
	began := time.Now()
	f.start(f.replicas...)
	most, settled := f.awaitBalance()
	record(fleetStart, settled.Sub(began).Seconds())
	record(busiestTenants, 100*most)
	f.until("every shard is connected", f.connected)

	calls, finish := f.discord.Calls(sim.AnyCall), f.load(p.rate)
	record(busiestCPU, f.busiestOver(p.stretch))

	victim := f.replicas[slices.IndexFunc(f.replicas, func(r *replica) bool { _, receives := f.share(r); return receives })]
	killed := time.Now()
	victim.kill()
	_, taken := f.awaitBalance()
	record(takeover, taken.Sub(killed).Seconds())
	time.Sleep(time.Until(killed.Add(p.stretch)))

	joined := time.Now()
	f.start(victim)
	most, settled = f.awaitBalance()
	record(rebalance, settled.Sub(joined).Seconds())
	record(rejoinedShare, 100*most)
	record(rejoinedCPU, f.busiestOver(p.stretch))

	errands := finish()
	record(fleetTenants, float64(p.tenants))
	record(fleetRequests, float64(len(errands)))
	record(fleetCalls, float64(f.discord.Calls(sim.AnyCall)-calls)/float64(len(errands)))
	recordDelays(errands, killed, taken, joined, record)
	lost, twice := f.audit(errands)
	record(lostRequests, float64(lost))
	record(doubled, float64(twice))
	var largest float64
	for _, r := range f.replicas {
		largest = max(largest, megabytesOf(r.process.Process.Pid, resident))
	}
	record(fleetMemory, largest)
}

// busiestOver returns one replica's percentage of the processor time that all use for a while.
func (f *fleet) busiestOver(while time.Duration) float64 {
	used := make([]time.Duration, len(f.replicas))
	for i, r := range f.replicas {
		used[i] = -busy(r.process.Process.Pid)
	}
	time.Sleep(while)
	var all time.Duration
	for i, r := range f.replicas {
		used[i] += busy(r.process.Process.Pid)
		all += used[i]
	}
	log.Printf("    in %v the replicas were busy for %v", while, used)
	return 100 * slices.Max(used).Seconds() / all.Seconds()
}

const (
	// errandTimeout is when an errand counts as lost.
	errandTimeout = 2 * time.Minute
	// tapPause is how long a person looks at a card before tapping it again.
	tapPause = 5 * time.Second
)

// load starts errands until finish is called, which returns them once all have ended.
func (f *fleet) load(perSecond float64) (finish func() []*errand) {
	starting, stop := context.WithCancel(f.ctx)
	var errands []*errand
	var running sync.WaitGroup
	running.Go(func() {
		random := rand.New(rand.NewPCG(1, 1))
		for next := time.Now(); starting.Err() == nil; time.Sleep(time.Until(next)) {
			e := &errand{guild: f.guilds[random.IntN(len(f.guilds))], number: len(errands), asked: next}
			errands, next = append(errands, e), next.Add(time.Duration(random.ExpFloat64()/perSecond*float64(time.Second)))
			running.Go(func() { f.run(e) })
		}
	})
	f.Cleanup(running.Wait)
	return func() []*errand {
		stop()
		running.Wait()
		return errands
	}
}

// run has the agent ask, and the person tap until the card shows that it worked.
func (f *fleet) run(e *errand) {
	ctx, cancel := context.WithTimeout(f.ctx, errandTimeout)
	defer cancel()
	var agent sync.WaitGroup
	defer agent.Wait()
	agent.Go(func() { f.askAndWait(ctx, e) })
	for ; len(f.cardsOf(e)) == 0; time.Sleep(5*time.Millisecond + time.Since(e.asked)/50) {
		if ctx.Err() != nil {
			return
		}
	}
	e.posted = time.Now()
	for time.Sleep(time.Second); ctx.Err() == nil && len(f.cardsOf(e)[0].Buttons) > 0; time.Sleep(tapPause) {
		_, _ = f.discord.Click(ctx, e.guild.person, f.cardsOf(e)[0], "Done") // The card says whether it worked.
	}
}

// askAndWait repeats the request under one key until a replica takes it, and waits for the answer.
func (f *fleet) askAndWait(ctx context.Context, e *errand) {
	sending := requests.Sending{Key: e.words(), Text: fmt.Sprintf("- request: {intent: %s}", e.words())}
	var ref mess.Ref
	for turn := e.number; ctx.Err() == nil && !e.answered; turn++ {
		client := f.client(turn, e.guild)
		var err error
		if ref == "" {
			var receipt requests.Receipt
			if receipt, err = ops.Send.Call(ctx, client, sending); err == nil {
				ref = receipt.Threads[0].Thread.Ref
			}
		} else {
			var waited requests.Waited
			waited, err = ops.Wait.Call(ctx, client, requests.Wait{Ref: string(ref), ForAnswer: true, Timeout: time.Minute})
			e.answered = err == nil && waited.Threads[0].Thread.Status == mess.Completed
		}
		client.Close()
		if code := mess.CodeOf(err); code != "" && code != mess.Unavailable {
			f.Errorf("%s was refused: %v", e.words(), err)
			return
		} else if err != nil {
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func (f *fleet) cardsOf(e *errand) []sim.Message {
	return slices.DeleteFunc(f.discord.MessagesAfter(e.guild.Channel(), "0"), func(m sim.Message) bool { return !strings.Contains(m.Text, e.words()) })
}

// recordDelays counts the takeover from the kill until all that was asked before its end is posted.
func recordDelays(errands []*errand, killed, taken, joined time.Time, record recorder) {
	end, lastSlow := taken, killed
	for _, e := range errands {
		if e.asked.Before(taken) && e.posted.After(end) {
			end = e.posted
		}
		if e.asked.After(lastSlow) && e.asked.Before(joined) && e.posted.Sub(e.asked) > time.Second {
			lastSlow = e.asked
		}
	}
	delaysOf := func(counts func(*errand) bool) (delays samples) {
		for _, e := range errands {
			if !e.posted.IsZero() && counts(e) {
				delays = append(delays, e.posted.Sub(e.asked))
			}
		}
		if slices.Sort(delays); len(delays) == 0 {
			check(errors.New("no card was posted in one of the stretches"))
		}
		return delays
	}
	delays := delaysOf(func(e *errand) bool { return e.posted.Before(killed) || e.asked.After(end) })
	record(caughtUp, end.Sub(killed).Seconds())
	record(promptAgain, lastSlow.Sub(killed).Seconds())
	record(postBefore, delaysOf(func(e *errand) bool { return e.posted.Before(killed) }).percentile(99))
	record(postAfter, delaysOf(func(e *errand) bool { return e.asked.After(joined) }).percentile(99))
	record(fleetPost, delays.percentile(99))
	record(fleetMedian, delays.median())
}

// audit wants of each errand one thread, one card, one message that completes it, and a result.
// A card that the relay has deleted stood twice for a while.
func (f *fleet) audit(errands []*errand) (lost, doubled int) {
	doubled = f.discord.Calls(discordsim.CallDelete)
	for _, e := range errands {
		if !e.answered {
			lost++
			f.Errorf("the agent got no result of %s", e.words())
		}
		client := f.client(e.number, e.guild)
		page := must(ops.List.Call(f.ctx, client, requests.Query{Limit: 100}))
		client.Close()
		threads, taps := 0, 0
		for _, view := range page.Threads {
			if t := view.Thread; t.Intent == e.words() {
				threads++
				taps += countOf(t.Messages, func(m mess.Message) bool { return m.From.Name == "Ana" })
			}
		}
		for what, count := range map[string]int{"threads": threads, "cards": len(f.cardsOf(e)), "answers": taps} {
			if lost, doubled = lost+max(0, 1-count), doubled+max(0, count-1); count != 1 {
				f.Errorf("%s of %s has %d %s", e.words(), e.guild.tenant, count, what)
			}
		}
	}
	return lost, doubled
}

func countOf[T any](all []T, counts func(T) bool) int {
	return len(all) - len(slices.DeleteFunc(slices.Clone(all), counts))
}
