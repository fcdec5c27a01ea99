package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"messrelay/config"
	"messrelay/internal/testing/sim"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

var (
	lateStored   = line{"A thread's 1,000th reply in chat against its first: until it is stored and announced", times, 2}
	lateAnswered = line{"The same, until the agent has its result", times, 2}
	fewMemory    = line{"Idle daemon with the stored threads", megabytes, 0}
	moreMemory   = line{"With ten times as many", times, scaleTarget}
	moreOwn      = line{"The same, without the pages of mapped files", times, scaleTarget}
	fewCPU       = line{"Idle daemon's use of one core, with the stored threads", "%", 0}
	moreCPU      = line{"With ten times as many, its use", times, scaleTarget}
)

// measureHistory leaves two daemons idle for as long as the larger folder goes between
// two sweeps. Each has been run once before, as it would have been while its threads were made.
func measureHistory(s *scope, p plan, database func() string, record recorder) {
	var pids []int
	for _, threads := range []int{p.few, p.many} {
		site := newSite(s, p.program, database(), record)
		site.seed(threads)
		for range 2 {
			site.stop()
			site.start()
			awaitIdle(s, site.daemon().PID)
		}
		// The open connection keeps the daemon from ending.
		site.agent().ask(s)
		pids = append(pids, site.daemon().PID)
	}
	few, many := pids[0], pids[1]
	window := time.Duration(p.many)*6*time.Millisecond + 30*time.Second
	fewBefore, manyBefore := busy(few), busy(many)
	select {
	case <-time.After(window):
	case <-s.ctx.Done():
		check(s.ctx.Err())
	}
	fewBusy, manyBusy := busy(few)-fewBefore, busy(many)-manyBefore
	record(fewCPU, 100*fewBusy.Seconds()/window.Seconds())
	record(moreCPU, manyBusy.Seconds()/fewBusy.Seconds())
	record(fewMemory, megabytesOf(few, resident))
	record(moreMemory, megabytesOf(many, resident)/megabytesOf(few, resident))
	record(moreOwn, megabytesOf(many, anonymous)/megabytesOf(few, anonymous))
}

// busy is the processor time that a process has used.
func busy(pid int) time.Duration {
	const tick, user, system = 10 * time.Millisecond, 11, 12
	_, stat, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))), ") ")
	fields := strings.Fields(stat)
	return time.Duration(must(strconv.Atoi(fields[user]))+must(strconv.Atoi(fields[system]))) * tick
}

func awaitIdle(s *scope, pid int) {
	s.until("the daemon is idle", func() bool {
		before := busy(pid)
		time.Sleep(2 * time.Second)
		return busy(pid)-before <= 20*time.Millisecond
	})
}

// measureLongThread compares replies 1 to 110 of one thread, in turns, with 891 to 1,000 of another.
func (s *site) measureLongThread() {
	const replies, count = 1000, 100
	a, ana := s.agent(), s.slack.AddPerson("Ana")
	defer a.leave()
	var mu sync.Mutex
	revisions, announced := map[string]int{}, map[string]time.Time{}
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	client := s.client(config.DefaultTenant)
	go func() {
		_, _ = ops.Follow.Call(ctx, client, requests.Following{Changed: func(c requests.Change) { // If it ends early, a wait below gives up.
			mu.Lock()
			defer mu.Unlock()
			if ref := string(c.Ref); c.Revision > revisions[ref] {
				revisions[ref], announced[ref] = c.Revision, time.Now()
			}
		}})
	}()

	var stored [2]samples
	var answered [2]float64
	var trials []trial
	for i, ref := range s.open(a, 2) {
		cards := s.slack.Messages(s.slack.Channel())
		card, sent := cards[slices.IndexFunc(cards, func(m sim.Message) bool { return refPattern.FindString(m.Text) == ref })], 0
		must(s.slack.Click(s.ctx, ana, card, "Claim"))
		await(s.scope, a.begin("mess_wait", arguments{"ref": ref}), "claimed")
		reply := func() time.Duration {
			sent++
			words := fmt.Sprintf("Still looking (%d)", sent)
			result := a.begin("mess_wait", arguments{"ref": ref})
			time.Sleep(4 * breath)
			began := time.Now()
			s.slack.Reply(ana, card, "!progress "+words)
			took := await(s.scope, result, words).at.Sub(began)
			s.until("the reply is announced", func() bool {
				mu.Lock()
				defer mu.Unlock()
				if announced[ref].After(began) {
					stored[i] = append(stored[i], announced[ref].Sub(began))
				}
				return announced[ref].After(began)
			})
			return took
		}
		for range i * (replies - withWarmUp(count)) {
			reply()
		}
		trials = append(trials, trial{take: reply, rest: s.awaitCards, end: func(took samples) {
			answered[i], stored[i] = took.median(), slices.Sorted(slices.Values(stored[i][len(stored[i])-count:]))
		}})
	}
	alternate(count, trials...)
	s.record(lateStored, stored[1].median()/stored[0].median())
	s.record(lateAnswered, answered[1]/answered[0])
}
