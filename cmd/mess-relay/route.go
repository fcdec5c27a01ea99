package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"messrelay/config"
	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

func routeCommand() *cobra.Command {
	var trial admin.Trial
	var priority, at string
	cmd := &cobra.Command{
		Use:   "route",
		Short: "Explain where a request would go, when and why",
		Long: `Explain where a request would go if nobody claimed it, when and why. It sends
nothing. It asks the daemon if one is running, and otherwise knows only the config
and the executors in the tenant's folder. Times are in the tenant's time zone.`,
		Example: `  mess-relay route
  mess-relay route --priority urgent --requires camera,check-door
  mess-relay route --agent night-watch --at 23:30 --json`,
		Args: takes(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := config.LoadClient(environment(cmd))
			if err != nil {
				return err
			}
			trial.Agent = cmp.Or(trial.Agent, client.AgentID)
			if trial.Priority, err = mess.ParsePriority(priority); err != nil {
				return usageError(cmd, err)
			}
			e, err := explain(cmd, client, trial)
			if err == nil && at != "" {
				// The first answer has told us the tenant's day and zone.
				if trial.At, err = trialTime(at, e.Request.At.In(zoneOf(e))); err != nil {
					return usageError(cmd, err)
				}
				e, err = explain(cmd, client, trial)
			}
			if err != nil {
				return err
			}
			return printResult(cmd, e, func(out *terminal.Screen) {
				printMatch(out, e)
				printPlannedCards(out, e)
				printSilence(out, e)
				progress(cmd).Warnings(e.Warnings...)
			})
		},
	}
	flags := cmd.Flags()
	addPriorityFlag(cmd, &priority)
	flags.StringSliceVar(&trial.Requires, "requires", nil, "a `capability` that the request requires")
	flags.StringVar(&trial.Agent, "agent", "", "the `name` of the agent that asks (default MESS_AGENT_ID)")
	flags.StringVar(&at, "at", "", "ask at this `time` of day, or date and time, in place of now")
	return withJSON(cmd)
}

// explain asks the running daemon, or else goes by the files. A zero At is now.
func explain(cmd *cobra.Command, client config.Client, trial admin.Trial) (admin.Explanation, error) {
	daemon, err := launch.Running(cmd.Context(), environment(cmd))
	if err == nil {
		defer daemon.Close()
		return ops.Explain.Call(cmd.Context(), daemon, trial)
	}
	if !errors.Is(err, launch.ErrNotRunning) {
		return admin.Explanation{}, err
	}
	tenant, err := configuredTenant(environment(cmd), client)
	if err != nil {
		return admin.Explanation{}, err
	}
	trial.At = cmp.Or(trial.At, time.Now())
	e := admin.Explain(tenant, trial)
	if _, err := os.Stat(config.RelayDir(client.Dir)); err == nil {
		e.Warnings = append(e.Warnings, "no daemon is running, so executors and rules from the API or a repository are left out; `mess-relay list` starts one")
	}
	return e, nil
}

func zoneOf(e admin.Explanation) *time.Location {
	if zone, err := time.LoadLocation(e.Timezone); err == nil {
		return zone
	}
	return e.Request.At.Location()
}

// trialTime reads a time of day as today's.
func trialTime(text string, now time.Time) (time.Time, error) {
	if clock, err := mess.ParseTimeOfDay(text); err == nil {
		return time.Date(now.Year(), now.Month(), now.Day(), 0, int(clock.Minutes()), 0, 0, now.Location()), nil
	}
	at, err := mess.ParseTime(text, now.Location())
	if err != nil {
		return at, errors.New("--at must be a time such as 23:30 or 2026-03-29T01:30")
	}
	return at.In(now.Location()), nil
}

func printMatch(out *terminal.Screen, e admin.Explanation) {
	asked := e.Request
	asked.At = asked.At.In(zoneOf(e))
	requires := ""
	if len(asked.Requires) > 0 {
		requires = ", requiring " + strings.Join(asked.Requires, " and ")
	}
	out.Linef("From %s, priority %s%s, on %s.", asked.Agent, asked.Priority, requires, asked.At.Format("Mon 2 Jan 2006 15:04 MST"))
	if e.NeedsApproval {
		out.Linef("It waits for an admin's approval, which puts off all that follows.")
	}
	for _, why := range e.PassedOver {
		out.Linef("%s", why)
	}
	if e.Route > 0 {
		out.Linef("Route %d matches.", e.Route)
	} else {
		out.Linef("No route matches.")
	}
	if e.Unmatched != "" {
		out.Linef("%s", e.Unmatched)
	}
}

func printPlannedCards(out *terminal.Screen, e admin.Explanation) {
	zone := zoneOf(e)
	when := func(at time.Time) string {
		if at = at.In(zone); at.Format(time.DateOnly) == e.Request.At.In(zone).Format(time.DateOnly) {
			return at.Format("15:04")
		}
		return at.Format("Mon 15:04")
	}
	var rows [][]terminal.Span
	add := func(at, destination, why string) {
		rows = append(rows, []terminal.Span{terminal.Dim.Of(at), terminal.Plain.Of(destination), terminal.Plain.Of(why)})
	}
	for _, card := range e.Cards {
		why := card.Why
		if card.Quiet {
			why += ", after quiet hours"
		}
		var reminders []string
		for _, at := range card.Reminders {
			reminders = append(reminders, when(at))
		}
		if reminders != nil {
			why += ", reminded at " + strings.Join(reminders, ", ")
		}
		add(when(card.At), card.Destination, why)
	}
	for _, skip := range e.Skipped {
		add("never", skip.Name, skip.Why)
	}
	out.Line()
	out.Rows(rows)
	if len(e.Cards) == 0 {
		out.Linef("No chat gets a card: the request waits in the web inbox.")
	}
}

func printSilence(out *terminal.Screen, e admin.Explanation) {
	var silence []string
	if e.NudgeAfter > 0 {
		silence = append(silence, fmt.Sprintf("nudged after %s", span(e.NudgeAfter)))
	}
	if e.ReleaseAfter > 0 {
		silence = append(silence, fmt.Sprintf("released after %s", span(e.ReleaseAfter)))
	}
	if len(silence) > 0 {
		out.Line()
		out.Linef("A silent claim is %s.", strings.Join(silence, " and "))
	}
}

// span writes seconds as a config would: 1h30m, not 1h30m0s.
func span(seconds float64) string {
	text := time.Duration(seconds * float64(time.Second)).String()
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
}
