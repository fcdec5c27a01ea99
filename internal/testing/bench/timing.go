package main

import (
	"log"
	"os/exec"
	"slices"
	"time"

	"messrelay/internal/testing/sim"
	"messrelay/mess"
)

const (
	openThreads = 1000
	postSamples = 500
)

// row takes running daemons with nothing left to do, and leaves them so.
type row struct {
	name    string
	measure func([]*site)
}

// rowsWithHistory stand in the order in which they disturb each other least.
var rowsWithHistory = []row{
	{"start", measureStart},
	{"status", inTurns(300, (*site).statusTrial)},
	{"post", measurePost},
	{"thread", func(sites []*site) { sites[0].measureLongThread() }},
	{"request", inTurns(1000, (*site).requestTrial)},
	{"click", inTurns(clicks, (*site).clickTrial)},
	{"throughput", measureThroughput},
}

func measureWithHistory(sites []*site, rows []row) {
	// The seeded files must not still be on their way to the disk.
	check(exec.Command("sync").Run())
	for _, s := range sites {
		s.start()
	}
	for _, r := range rows {
		log.Print("  ", r.name)
		r.measure(sites)
	}
}

func trials(sites []*site, begin func(*site) trial) (all []trial) {
	for _, s := range sites {
		all = append(all, begin(s))
	}
	return all
}

func inTurns(count int, begin func(*site) trial) func([]*site) {
	return func(sites []*site) { alternate(count, trials(sites, begin)...) }
}

// open makes requests, and returns once they have their cards and their files.
func (s *site) open(a *agent, count int) (refs []string) {
	for range count {
		ref, _ := a.ask(s.scope)
		refs = append(refs, ref)
	}
	s.awaitCards()
	s.awaitFiles(refs...)
	return refs
}

func timeStatus(s *scope, a *agent) time.Duration {
	began := time.Now()
	return await(s, a.begin("mess_status", arguments{}), "garage").at.Sub(began)
}

func timeRequest(s *scope, a *agent) (ref string, took time.Duration) {
	began := time.Now()
	ref, at := a.ask(s)
	return ref, at.Sub(began)
}

// timeStart times a process from its start to the result of its first tool call.
func timeStart(s *scope, start func() *agent, ref string) time.Duration {
	began := time.Now()
	a := start()
	defer a.leave()
	return await(s, a.begin("mess_status", arguments{"ref": ref}), "garage").at.Sub(began)
}

func (s *site) statusTrial() trial {
	a := s.agent()
	s.open(a, openThreads)
	return trial{
		take: func() time.Duration { return timeStatus(s.scope, a) },
		end:  func(took samples) { s.record(statusPage, took.median()); a.leave() },
	}
}

func measurePost(sites []*site) {
	first := sites[0]
	first.part(alertmanager, func(s *scope) {
		other := startAlertmanager(s)
		theirs := trial{take: other.timePost, end: func(took samples) { first.record(theirPost, took.median()) }}
		alternate(postSamples, append(trials(sites, (*site).postTrial), theirs)...)
	})
}

func (s *site) postTrial() trial {
	a := s.agent()
	var last string
	return trial{
		take: func() time.Duration { return s.slack.timePost(s.scope, func() { last, _ = a.ask(s.scope) }) },
		rest: func() { s.awaitFiles(last) },
		end:  func(took samples) { s.record(post, took.median()); a.leave() },
	}
}

func (s *site) requestTrial() trial {
	a := s.agent()
	var refs []string
	return trial{
		take: func() time.Duration {
			ref, took := timeRequest(s.scope, a)
			refs = append(refs, ref)
			return took
		},
		rest: func() { s.awaitCards(); s.awaitFiles(refs...); refs = nil },
		end: func(took samples) {
			defer a.leave()
			s.record(request, took.median())
			s.record(lagAlone, sample(10, func() time.Duration {
				ref, at := a.ask(s.scope)
				return s.awaitFiles(ref).Sub(at)
			}).median())
		},
	}
}

const clicks, otherWaits = 1000, 1000

// clickTrial presses Done on some cards, while the other waits stay open.
func (s *site) clickTrial() trial {
	a := s.agent()
	refs := s.open(a, withWarmUp(clicks)+otherWaits)
	results := map[string]<-chan answer{}
	for _, ref := range refs {
		results[ref] = a.begin("mess_wait", arguments{"ref": ref, "timeout": 3600})
	}
	s.awaitWaits(len(refs))

	ana := s.slack.AddPerson("Ana")
	cards := slices.DeleteFunc(s.slack.Messages(s.slack.Channel()), func(card sim.Message) bool { return results[refPattern.FindString(card.Text)] == nil })
	if len(cards) != len(refs) {
		s.Fatalf("%d requests have %d cards", len(refs), len(cards))
	}
	var last string
	return trial{
		take: func() time.Duration {
			time.Sleep(breath)
			card := cards[0]
			cards, last = cards[1:], refPattern.FindString(card.Text)
			began := time.Now()
			must(s.slack.Click(s.ctx, ana, card, "Done"))
			return await(s.scope, results[last], "completed").at.Sub(began)
		},
		rest: func() { s.awaitCards(); s.awaitFilesAs(mess.Completed, last) },
		end: func(took samples) {
			s.record(clickMedian, took.median())
			s.record(click, took.percentile(99))
			a.leave()
		},
	}
}

func measureStart(sites []*site) {
	refs := map[*site]string{}
	alternate(50, trials(sites, func(s *site) trial {
		refs[s] = s.start()
		return trial{
			take: func() time.Duration { return timeStart(s.scope, s.agent, refs[s]) },
			end:  func(took samples) { s.record(warmStart, took.median()); s.stop() },
		}
	})...)
	alternate(10, trials(sites, func(s *site) trial {
		return trial{
			take: func() time.Duration { return timeStart(s.scope, s.agent, refs[s]) },
			rest: s.stop,
			end:  func(took samples) { s.record(coldStart, took.median()); s.start() },
		}
	})...)
}
