package main

import (
	"time"

	"github.com/spf13/cobra"

	"messrelay/internal/terminal"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func waitCommand() *cobra.Command {
	var w waiting
	var answer, mailFor string
	var goAhead bool
	cmd := &cobra.Command{
		Use:   "wait [REF]",
		Short: "Wait for a request's answer, or answer its question",
		Long: `Wait for a request, and print its answer as "ask" does. Without REF it is the
last one that you asked.

--answer and --go-ahead first give the person what they are waiting for. On a
request with no open question, even a finished one, --answer is a follow-up.

--mail waits for an agent's mail instead, and prints how much there is, and from whom.

` + waitExitHelp,
		Example: `  mess-relay wait 2026-01-31-001 --timeout 5m
  mess-relay wait last --answer "The left one"
  mess-relay wait last --go-ahead
  mess-relay wait --mail reviewer`,
		Args:              takes(cobra.MaximumNArgs(1)),
		ValidArgsFunction: completeRefs(""),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("mail") {
				return waitForMail(cmd, args, mailFor, time.Duration(w.timeout))
			}
			err := w.open(cmd)
			if err != nil {
				return err
			}
			defer w.close()
			var view requests.View
			switch ref := firstOr(args, "last"); {
			case goAhead:
				view, err = w.steer(cmd.Context(), ref, terminal.GoAhead(true, answer))
			case cmd.Flags().Changed("answer"):
				view, err = w.steer(cmd.Context(), ref, terminal.Answer(answer))
			default:
				view, err = ops.Get.Call(cmd.Context(), w.agent, requests.Lookup{Ref: ref})
			}
			if err != nil {
				return err
			}
			return w.follow(cmd, view)
		},
	}
	cmd.Flags().StringVarP(&answer, "answer", "a", "", "first send this `text` to the person")
	cmd.Flags().BoolVar(&goAhead, "go-ahead", false, `first give the go-ahead that was asked for; to refuse it, use "cancel"`)
	cmd.Flags().StringVar(&mailFor, "mail", "", "wait until the agent with this `name` has unread mail")
	w.addFlags(cmd)
	return withJSON(cmd)
}
