package main

import (
	"math"
	"slices"
	"time"
)

// breath is the pause between events that are meant to come singly.
const breath = 5 * time.Millisecond

// trial is one row's work at one server.
type trial struct {
	take func() time.Duration
	// rest, if set, waits out the work that take has left, so that none falls in another's turn.
	rest func()
	end  func(samples)
}

// alternate takes count samples of each trial, after a tenth as many to warm up.
// They take turns, because a shared machine's speed changes from second to second,
// and figures that are compared must have met the same changes.
func alternate(count int, trials ...trial) {
	const turns = 10
	took := make([]samples, len(trials))
	for turn := range turns + 1 {
		for i, t := range trials {
			for range count / turns {
				if d := t.take(); turn > 0 {
					took[i] = append(took[i], d)
				}
			}
			if t.rest != nil {
				t.rest()
			}
		}
	}
	for i, t := range trials {
		slices.Sort(took[i])
		t.end(took[i])
	}
}

// sample is alternate for one trial.
func sample(count int, take func() time.Duration) (took samples) {
	alternate(count, trial{take: take, end: func(s samples) { took = s }})
	return took
}

func withWarmUp(count int) int { return count + count/10 }

// samples are sorted.
type samples []time.Duration

// percentile is in milliseconds, by nearest rank.
func (s samples) percentile(p float64) float64 {
	return milliseconds(s[int(math.Ceil(p*float64(len(s))/100))-1])
}

func (s samples) median() float64 { return s.percentile(50) }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
