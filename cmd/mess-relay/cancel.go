package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

func cancelCommand() *cobra.Command {
	var agent string
	var all bool
	cmd := &cobra.Command{
		Use:   "cancel REF [REASON]",
		Short: "Withdraw a request or a note, or all of an agent's",
		Long: `Withdraw an open request or an unsent note: your own or, as the owner of this machine,
any agent's. "last" is the last request that you asked.

With --agent NAME --all in place of the ref, withdraw all of that agent's. What has not
been posted yet never is.`,
		Example: `  mess-relay cancel last
  mess-relay cancel 2026-01-31-001 "Found it myself"
  mess-relay cancel --agent crawler --all "It was stuck in a loop"`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case all != (agent != ""):
				return usageError(cmd, errors.New("--agent NAME and --all go together"))
			case !all:
				return refFirst(cmd, args)
			case len(args) > 0 && isRef(args[0]):
				return usageError(cmd, errors.New("give a ref or --all, not both"))
			}
			return nil
		},
		ValidArgsFunction: completeRefs(store.Open),
		RunE: func(cmd *cobra.Command, args []string) error {
			var ref string
			if !all {
				ref, args = args[0], args[1:]
			}
			reason, err := textOf(cmd, args)
			if err != nil {
				return err
			}
			if all {
				return cancelAll(cmd, requests.Cancellation{Agent: agent, Reason: reason})
			}
			asker, err := openAsker(cmd)
			if err != nil {
				return err
			}
			defer asker.close()
			view, err := asker.steer(cmd.Context(), ref, mess.Item{Kind: mess.CancelKind, Body: mess.Map().WithText("reason", reason)})
			if err != nil {
				return err
			}
			return printResult(cmd, terminal.Summarize(view), func(out *terminal.Screen) { out.Linef("Cancelled %s.", view.Thread.Ref) })
		},
	}
	cmd.Flags().StringVar(&agent, "agent", "", "with --all, the `name` of the agent")
	cmd.Flags().BoolVar(&all, "all", false, "withdraw all that the agent has open or unsent")
	return withJSON(cmd)
}

func isRef(word string) bool {
	_, _, numbered := mess.Ref(word).Serial()
	return numbered || word == "last" || strings.HasPrefix(word, mess.NotePrefix)
}

func cancelAll(cmd *cobra.Command, what requests.Cancellation) error {
	exchange, err := openExchange(cmd, launch.Options{Owner: true})
	if err != nil {
		return err
	}
	defer exchange.Close()
	done, err := ops.CancelAll.Call(cmd.Context(), exchange, what)
	if err != nil {
		return err
	}
	return printResult(cmd, done, func(out *terminal.Screen) {
		if done.Requests+done.Notes == 0 {
			out.Linef("%s has no open request or unsent note. `mess-relay list` shows who has.", done.Agent)
			return
		}
		out.Linef("Cancelled all of %s's. Requests: %d. Notes: %d.", done.Agent, done.Requests, done.Notes)
	})
}
