package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/relay"
	"messrelay/relay/ops"
)

func journalCommand() *cobra.Command {
	var q relay.JournalQuery
	var since duration
	var limit int
	cmd := &cobra.Command{
		Use:   "journal [REF]",
		Short: "Show who changed what, and who was refused",
		Long: `Show a tenant's writes and refusals of the last 90 days, from every door, newest
first. With a whole REF, or a token's ID, only those about it.`,
		Example: `  mess-relay journal --refused --since 1h
  mess-relay journal --actor laptop --json`,
		Args: takes(cobra.MaximumNArgs(1)),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
			if limit < 1 {
				return usageError(cmd, errors.New("--limit must be 1 or more"))
			}
			if q.Target = firstOr(args, ""); since > 0 {
				q.Since = time.Now().Add(-time.Duration(since))
			}
			found := relay.JournalPage{Entries: []relay.JournalEntry{}}
			for more := true; more && len(found.Entries) < limit; more = found.Next != "" {
				q.Cursor, q.Limit = found.Next, limit-len(found.Entries)
				page, err := ops.Journal.Call(cmd.Context(), exchange, q)
				if err != nil {
					return err
				}
				found.Entries, found.Next = append(found.Entries, page.Entries...), page.Next
			}
			return printResult(cmd, found, func(out *terminal.Screen) { printJournal(out, progress(cmd), found) })
		}),
	}
	flags := cmd.Flags()
	flags.Var(&since, "since", "only those within this `duration`")
	flags.StringVar(&q.Actor, "actor", "", "only those of this `name`")
	flags.BoolVar(&q.Refused, "refused", false, "only refusals")
	flags.IntVarP(&limit, "limit", "n", 50, "the most to show")
	return withJSON(cmd)
}

func printJournal(out, aside *terminal.Screen, page relay.JournalPage) {
	if len(page.Entries) == 0 {
		aside.Linef("No entries.")
		return
	}
	var rows [][]string
	for _, e := range page.Entries {
		outcome := "done"
		if e.Refused != "" {
			outcome = "refused: " + string(e.Refused)
		}
		if e.Count > 1 {
			outcome += fmt.Sprintf(" (%d times)", e.Count)
		}
		rows = append(rows, []string{
			e.At.Local().Format(time.DateTime), cmp.Or(e.Actor, "-"), cmp.Or(e.Token, "-"), cmp.Or(e.Door, "-"), e.Action, outcome, strings.Join(e.Targets, " "),
		})
	}
	out.Columns(strings.Fields("TIME WHO TOKEN DOOR ACTION OUTCOME ABOUT"), rows)
	if page.Next != "" {
		aside.Linef("There are more. Raise --limit to see them.")
	}
}
