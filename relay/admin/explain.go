package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/internal/mirror"
	"messrelay/relay/internal/routing"
	"messrelay/store"
)

// Trial is a request that is imagined, to see where it would go.
type Trial struct {
	Agent    string        `json:"agent" query:"agent"`
	Priority mess.Priority `json:"priority" query:"priority"`
	Requires []string      `json:"requires,omitempty" query:"requires"`
	At       time.Time     `json:"at" query:"at"`
}

// Explanation is what would become of a Trial that nobody claims or declines.
type Explanation struct {
	Request Trial `json:"request"`
	// Timezone is the tenant's, which the times are in.
	Timezone string `json:"timezone"`
	// NeedsApproval is set if it waits for an admin. Its times are as if that took none.
	NeedsApproval bool `json:"needs_approval,omitempty"`
	// Route counts from 1, and is 0 if none matches.
	Route int `json:"route"`
	// PassedOver says why each route before it does not match.
	PassedOver []string         `json:"passed_over,omitempty"`
	Cards      []PlannedCard    `json:"cards"`
	Skipped    []SkippedAddress `json:"skipped,omitempty"`
	// Unmatched is as in requests.View.
	Unmatched string `json:"unmatched,omitempty"`
	// NudgeAfter and ReleaseAfter are the seconds for which a claim may be silent.
	NudgeAfter   float64 `json:"nudge_after_seconds,omitempty"`
	ReleaseAfter float64 `json:"release_after_seconds,omitempty"`
	// Warnings name what could not be used of the executors' files.
	Warnings []string `json:"warnings,omitempty"`
}

// PlannedCard is a card that a Trial would get.
type PlannedCard struct {
	Destination string `json:"destination"`
	Executor    string `json:"executor,omitempty"`
	// Step is 0 at first, and counts escalations from 1.
	Step int       `json:"step"`
	At   time.Time `json:"at"`
	// Quiet is set if quiet hours have put At off.
	Quiet     bool        `json:"held_by_quiet_hours,omitempty"`
	Why       string      `json:"why"`
	Reminders []time.Time `json:"reminders,omitempty"`
}

// SkippedAddress is a channel or executor that a Trial would pass by.
type SkippedAddress struct {
	Name string `json:"name"`
	Why  string `json:"why"`
}

// Explain routes a Trial by the rules that route real requests. It reads the
// executors of the tenant's folder, but no store and no repository.
func Explain(c config.Tenant, trial Trial) Explanation {
	var filed mirror.Catalog
	if c.Folder != "" {
		filed = mirror.ReadExecutors(c.Folder)
	}
	c, warnings := c.WithProfiles(filed.Executors)
	return explain(c, trial, append(filed.Problems, warnings...))
}

// Explain tells an admin how the running tenant would route a Trial, with the
// executors and rules of its store and repository. A zero At is now.
func (s Service) Explain(_ context.Context, trial Trial) (Explanation, error) {
	var warnings []string
	for _, m := range s.Mirrors {
		warnings = append(warnings, m.Catalog().Problems...)
	}
	if trial.At.IsZero() {
		trial.At = s.Now()
	}
	return explain(s.Routing(), trial, append(warnings, s.PeopleWarnings()...)), nil
}

func explain(c config.Tenant, trial Trial, warnings []string) Explanation {
	trial.At = trial.At.Truncate(time.Second).In(c.Zone)
	request := mess.Map().WithText("priority", string(trial.Priority)).With("requires", mess.Texts(trial.Requires...))
	thread := mess.Open("", mess.Message{From: mess.Actor{ID: trial.Agent}, Received: trial.At, Items: []mess.Item{{Kind: mess.RequestKind, Body: request}}})
	r := store.Record{Thread: thread, Announced: trial.At}
	plan := routing.New(c, r, trial.At)

	e := Explanation{
		Request: trial, Timezone: c.Zone.String(), Route: plan.Route + 1, Cards: []PlannedCard{}, Warnings: warnings,
		NudgeAfter: plan.Timing.Nudge.Seconds(), ReleaseAfter: plan.Timing.Release.Seconds(),
	}
	e.NeedsApproval = slices.ContainsFunc(c.Approval.Hold, func(m config.Match) bool { return routing.Matches(m, thread) })
	for i, route := range c.Routes {
		if i == plan.Route {
			break
		}
		e.PassedOver = append(e.PassedOver, fmt.Sprintf("Route %d wants %s.", i+1, strings.Join(routing.Mismatches(route.Match, thread), ", and ")))
	}
	for _, stop := range plan.Stops {
		card := PlannedCard{
			Destination: stop.Destination, Executor: stop.Executor, Step: stop.Step,
			At: stop.At, Quiet: stop.At.After(stop.Due), Why: stopReason(stop, trial),
		}
		for d := (store.Delivery{Destination: stop.Destination, Asked: stop.At}); ; {
			if d.Reminded = plan.Reminder(r, d, stop.At); d.Reminded.IsZero() {
				break
			}
			card.Reminders = append(card.Reminders, d.Reminded)
		}
		e.Cards = append(e.Cards, card)
	}
	for _, skip := range plan.Skips {
		e.Skipped = append(e.Skipped, SkippedAddress{skip.Name, skip.Reason()})
	}
	if plan.Unmatched {
		e.Unmatched = plan.WhyUnmatched(trial.Requires)
	}
	return e
}

func stopReason(stop routing.Stop, trial Trial) string {
	switch {
	case stop.Step > 0:
		return fmt.Sprintf("escalation step %d", stop.Step)
	case stop.Why == routing.Named:
		return "named by the route"
	case stop.Why == routing.Subscribed && config.IsDeviceName(stop.Destination):
		return "a device of theirs, as nobody is named"
	case stop.Why == routing.Subscribed:
		return "a webhook of theirs, as no route matches"
	case stop.Why == routing.Capable:
		return "has " + strings.Join(trial.Requires, " and ")
	}
	return "a default channel"
}
