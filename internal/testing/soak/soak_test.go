//go:build linux

package soak

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/internal/testing/e2e/program"
	"messrelay/mess"
)

var long size

func init() {
	flag.IntVar(&long.requests, "requests", 10000, "how many requests BenchmarkSoak makes")
	flag.IntVar(&long.tenants, "tenants", 99, "over how many tenants")
	flag.IntVar(&long.kills, "kills", 200, "how often it kills the daemon")
	flag.IntVar(&long.replicas, "replicas", 1, "how many daemons run, on PostgreSQL if more than one")
	flag.IntVar(&long.atOnce, "at-once", 200, "how many requests are under way at a time")
	flag.Uint64Var(&long.seed, "seed", 1, "the seed of the requests and faults")
	flag.DurationVar(&waitLimit, "wait", waitLimit, "how long one request, or settling, may take")
}

// BenchmarkSoak is the long run. It is a benchmark so that it runs only when asked for.
func BenchmarkSoak(b *testing.B) {
	began := time.Now()
	r := play(b, long)
	played := time.Since(began)
	worn, fresh, _ := r.judge()
	for _, t := range r.world.tenants {
		r.counts["clicks and forms repeated"] += int(t.repeats.Load())
	}
	b.Logf("played in %v and checked in %v, under %v", played.Round(time.Second), (time.Since(began) - played).Round(time.Second), r.counts)
	if !b.Failed() {
		b.Log("the row for docs/soak.md:\n" + r.row(played, worn, fresh))
	}
	for place, count := range worn.places {
		if count > fresh.places[place] {
			b.Logf("%d more in %s", count-fresh.places[place], place)
		}
	}
}

func (r *run) row(played time.Duration, worn, fresh footprint) string {
	store, faults := "bbolt", r.counts["dropped sockets"]
	if r.replicas > 1 {
		store = fmt.Sprintf("PostgreSQL, %d replicas", r.replicas)
	}
	for _, kind := range mischief {
		faults += r.counts[kind.name]
	}
	return fmt.Sprintf("| %s | %d | %d | %d | %d | %v | None | %d, %d | %d, %d | %d |", store, r.requests, r.tenants, r.counts["kills"], faults,
		played.Round(time.Second), worn.goroutines, fresh.goroutines, worn.heapMB, fresh.heapMB, worn.peakMB)
}

func TestShortSoak(t *testing.T) {
	t.Parallel()
	r := play(t, size{requests: 6 * len(plots), tenants: 6, kills: 3, atOnce: 30, seed: long.seed})
	worn, fresh, sights := r.judge()
	for _, grown := range []footprint{
		{daemons: 1, goroutines: fresh.goroutines + spareGoroutines + 1, heapMB: worn.heapMB},
		{daemons: 1, goroutines: worn.goroutines, heapMB: fresh.heapMB + spareHeapMB + 1},
	} {
		if !grown.outgrows(fresh) {
			t.Errorf("the checker overlooks a growth from %v to %v", fresh, grown)
		}
	}
	for n, spoiler := range spoilers {
		found := findings{}
		// The first is in the config file, and the other has signed up.
		for _, i := range []int{0, len(platforms)} {
			s := sights[i]
			s.threads, s.cards, s.mirrors = slices.Clone(s.threads), slices.Clone(s.cards), maps.Clone(s.mirrors)
			spoiler.spoil(&s, sights[i+1])
			found.check(r.promises[i], s)
		}
		if len(found[spoiler.want]) == 0 {
			t.Errorf("the checker overlooks spoiler %d, which makes: %s", n, spoiler.want)
		}
	}
}

// spoilers make each breach in what a sound run left.
var spoilers = []struct {
	want  breach
	spoil func(s *sight, neighbour sight)
}{
	{lostRequest, func(s *sight, _ sight) { s.threads = s.threads[1:] }},
	{doubledRequest, func(s *sight, _ sight) { s.threads = append(s.threads, s.threads[0]) }},
	{lostReply, eachThread(func(t *mess.Thread) { t.Messages = t.Messages[:1] })},
	{doubledReply, eachThread(func(t *mess.Thread) { t.Messages = slices.Concat(t.Messages, t.Messages[1:]) })},
	{lostClick, eachThread(func(t *mess.Thread) { t.Messages = t.Messages[:1] })},
	{doubledClick, eachThread(func(t *mess.Thread) { t.Messages = slices.Concat(t.Messages, t.Messages[1:]) })},
	{wrongHolder, eachThread(func(t *mess.Thread) { t.Executor.ID = "somebody else" })},
	{wrongStatus, eachThread(func(t *mess.Thread) { t.Status = mess.Pending })},
	{lostClick, eachMessage(func(m *mess.Message) { m.Vote = "" })},
	{wrongValues, eachThread(func(t *mess.Thread) { t.Messages = t.Messages[:1] })},
	{wrongDecision, eachMessage(func(m *mess.Message) { m.From.ID = "bo" })},
	{lostSetting, func(s *sight, _ sight) { s.settings.Channels = nil }},
	{bareSecret, func(s *sight, _ sight) { s.settings.GitHub.Token = webhookSecret }},
	{bareSecret, func(s *sight, _ sight) { s.settings.GitHub.Token = fmt.Sprintf("%x", "xoxe-1-ABC") }},
	{leak, func(s *sight, neighbour sight) { s.settings = neighbour.settings }},
	{lostPhoto, func(s *sight, _ sight) { s.photos = nil }},
	{lostCard, func(s *sight, _ sight) { s.cards = nil }},
	{doubledCard, func(s *sight, _ sight) { s.cards = append(s.cards, s.cards[0]) }},
	{wrongCard, eachCard(func(c *card) { c.Buttons = []string{"Claim"} })},
	{wrongCard, eachCard(func(c *card) { c.Text = strings.ReplaceAll(c.Text, "Done by", "Claimed by") })},
	{wrongNotes, eachCard(func(c *card) { c.beneath = slices.Concat(c.beneath, c.beneath) })},
	{wrongMirror, func(s *sight, _ sight) { s.mirrors["repository"] = nil }},
	{wrongMirror, func(s *sight, _ sight) {
		s.mirrors["folder"] = maps.Clone(s.mirrors["folder"])
		for path, data := range s.mirrors["folder"] {
			s.mirrors["folder"][path] = strings.ReplaceAll(data, "n2x", "")
		}
	}},
	{leak, func(s *sight, neighbour sight) { s.cards = append(s.cards, neighbour.cards[0]) }},
	{leak, func(s *sight, neighbour sight) { s.threads = append(s.threads, neighbour.threads[0]) }},
	{leak, func(s *sight, neighbour sight) { s.mirrors["folder"] = neighbour.mirrors["folder"] }},
	{strayPhoto, func(s *sight, _ sight) {
		s.photos = map[mess.Ref][]string{s.threads[0].Ref: {"one", "another"}}
	}},
	{strayWords, func(s *sight, _ sight) {
		s.threads[0].Messages = slices.Concat(s.threads[0].Messages, s.threads[1].Messages)
	}},
}

func eachThread(spoil func(*mess.Thread)) func(*sight, sight) {
	return func(s *sight, _ sight) {
		for i := range s.threads {
			spoil(&s.threads[i])
		}
	}
}

func eachMessage(spoil func(*mess.Message)) func(*sight, sight) {
	return eachThread(func(t *mess.Thread) {
		t.Messages = slices.Clone(t.Messages)
		for i := range t.Messages {
			spoil(&t.Messages[i])
		}
	})
}

func eachCard(spoil func(*card)) func(*sight, sight) {
	return func(s *sight, _ sight) {
		for i := range s.cards {
			spoil(&s.cards[i])
		}
	}
}

func TestWithoutDeduplicationTheCheckerFails(t *testing.T) {
	t.Parallel()
	forgetful := program.Altered(t, "store/bolt/commit.go", "s.receipt(w.Key); found ||", "s.receipt(w.Key); false && found ||")
	r := play(t, size{requests: 24, tenants: 1, atOnce: 8, seed: 1, program: forgetful, plots: []func(*story){func(s *story) {
		s.request("")
		s.answer()
		s.status = mess.Pending
	}}})
	doubled := func(f findings) bool {
		return len(f[doubledRequest]) > 0 && len(f[doubledCard]) > 0 && len(f[doubledReply]) > 0
	}
	if found, _ := r.settle(doubled); !doubled(found) {
		t.Errorf("a store that ignores keys doubled less than a request, a card and an answer:\n%s", found)
	}
}
