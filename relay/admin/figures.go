package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

const (
	// DefaultDays is the usual Period.
	DefaultDays = 30
	maxDays     = 90
	// maxCounted bounds what one call reads, whatever the tenant's history.
	maxCounted = 5000
)

// Period is today and the days before it, in the tenant's time zone.
type Period struct {
	Days int `query:"days"`
}

// Figures sum up the requests that were made in a Period. Notes, mail and prompts are no requests.
type Figures struct {
	Since time.Time `json:"since"`
	// Truncated is set if there were too many requests. Only the newest are then counted.
	Truncated bool `json:"truncated,omitempty"`
	Outcomes
	// Agents has the busiest first, and People the one with the most answers.
	Agents []AgentFigures  `json:"agents"`
	People []PersonFigures `json:"people"`
}

// Outcomes count requests. Answered ones were ended by a person, even with a no.
// Unanswered ones expired, or were cancelled or replaced.
type Outcomes struct {
	Requests   int `json:"requests"`
	Answered   int `json:"answered"`
	Open       int `json:"open"`
	Unanswered int `json:"unanswered"`
}

// AgentFigures are one agent's requests.
type AgentFigures struct {
	Agent string `json:"agent"`
	Outcomes
}

// PersonFigures say how long requests waited for one person.
type PersonFigures struct {
	Person mess.Actor `json:"person"`
	// Claims count from when a request went out or was released. To answer is to claim too.
	Claims Delays `json:"claims"`
	// Answers count from when it went out.
	Answers Delays `json:"answers"`
}

// Delays sum up some waits.
type Delays struct {
	Count  int     `json:"count"`
	Median Seconds `json:"median_seconds"`
	P90    Seconds `json:"p90_seconds"`
}

// Seconds is a delay.
type Seconds int

// String gives the two largest units.
func (s Seconds) String() string {
	for _, u := range []struct {
		large, small Seconds
		format       string
	}{{86400, 3600, "%dd %dh"}, {3600, 60, "%dh %dm"}, {60, 1, "%dm %ds"}} {
		if s >= u.large {
			return fmt.Sprintf(u.format, s/u.large, s%u.large/u.small)
		}
	}
	return fmt.Sprintf("%ds", s)
}

// Figures counts requests by agent, and times claims and answers by person.
func (s Service) Figures(ctx context.Context, p Period) (Figures, error) {
	if p.Days < 1 || p.Days > maxDays {
		return Figures{}, mess.Refuse(mess.Invalid, "days must be from 1 to %d", maxDays)
	}
	year, month, day := s.Now().In(s.Config.Zone).Date()
	c := census{
		Figures: Figures{Since: time.Date(year, month, day+1-p.Days, 0, 0, 0, 0, s.Config.Zone)},
		agents:  map[string]*AgentFigures{}, people: map[string]*waits{},
	}
	// Query.Since would read the whole history in search of a late change.
	for q := (store.Query{Limit: 100}); ; {
		records, next, err := s.Store.List(ctx, s.Name, q)
		if err != nil {
			return Figures{}, err
		}
		for _, r := range records {
			if r.Thread.Created.Before(c.Since) {
				return c.figures(), nil
			}
			if c.Truncated = c.Requests == maxCounted; c.Truncated {
				return c.figures(), nil
			}
			c.add(r)
		}
		if q.Cursor = next; next == "" {
			return c.figures(), nil
		}
	}
}

// census gathers Figures, one request at a time.
type census struct {
	Figures
	agents map[string]*AgentFigures
	people map[string]*waits
}

type waits struct {
	person          mess.Actor
	claims, answers []time.Duration
}

func (c *census) add(r store.Record) {
	t := r.Thread
	announced := cmp.Or(r.Announced, t.Created)
	offered, claimed, answered := announced, false, false
	for _, e := range t.History {
		status := mess.Status(e.Action)
		if e.Action == "released" {
			offered, claimed = e.At, false
		}
		if _, err := mess.ParseStatus(e.Action); err != nil || e.By == mess.Exchange.ID ||
			slices.Contains([]mess.Status{mess.Pending, mess.Cancelled, mess.Expired, mess.Superseded}, status) {
			continue
		}
		if !claimed && status != mess.Declined {
			w := c.waitsFor(t, e.By)
			w.claims, claimed = append(w.claims, e.At.Sub(offered)), true
		}
		if status.Final() {
			w := c.waitsFor(t, e.By)
			w.answers, answered = append(w.answers, e.At.Sub(announced)), true
		}
	}
	if c.agents[t.Requestor] == nil {
		c.agents[t.Requestor] = &AgentFigures{Agent: t.Requestor}
	}
	for _, o := range []*Outcomes{&c.Outcomes, &c.agents[t.Requestor].Outcomes} {
		switch o.Requests++; {
		case !t.Status.Final():
			o.Open++
		case answered || t.Status.Succeeded():
			o.Answered++
		default:
			o.Unanswered++
		}
	}
}

func (c *census) waitsFor(t mess.Thread, id string) *waits {
	if c.people[id] == nil {
		person := mess.Actor{ID: id}
		if i := slices.IndexFunc(t.Messages, func(m mess.Message) bool { return m.From.ID == id }); i >= 0 {
			person = t.Messages[i].From
		}
		c.people[id] = &waits{person: person}
	}
	return c.people[id]
}

func (c *census) figures() Figures {
	f := c.Figures
	f.Agents, f.People = []AgentFigures{}, []PersonFigures{}
	for _, name := range slices.Sorted(maps.Keys(c.agents)) {
		f.Agents = append(f.Agents, *c.agents[name])
	}
	for _, id := range slices.Sorted(maps.Keys(c.people)) {
		w := c.people[id]
		f.People = append(f.People, PersonFigures{w.person, delays(w.claims), delays(w.answers)})
	}
	slices.SortStableFunc(f.Agents, func(a, b AgentFigures) int { return b.Requests - a.Requests })
	slices.SortStableFunc(f.People, func(a, b PersonFigures) int { return b.Answers.Count - a.Answers.Count })
	return f
}

func delays(all []time.Duration) Delays {
	if len(all) == 0 {
		return Delays{}
	}
	slices.Sort(all)
	// An imported thread may have been answered before it was announced here.
	seconds := func(d time.Duration) Seconds { return Seconds(max(d, 0).Round(time.Second) / time.Second) }
	n := len(all)
	return Delays{n, seconds((all[(n-1)/2] + all[n/2]) / 2), seconds(all[int(math.Ceil(0.9*float64(n)))-1])}
}
