package main

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/relay"
	"messrelay/relay/mail"
	"messrelay/relay/ops"
)

// waitForMail is wait --mail. Without --timeout it goes on until there is mail.
func waitForMail(cmd *cobra.Command, args []string, agent string, timeout time.Duration) error {
	if len(args) > 0 || agent == "" || slices.ContainsFunc([]string{"answer", "go-ahead", "no-wait", "save"}, cmd.Flags().Changed) {
		return usageError(cmd, errors.New("--mail takes an agent's name, and goes only with --timeout and --json"))
	}
	exchange, err := openExchange(cmd, launch.Options{Owner: true})
	if err != nil {
		return err
	}
	defer exchange.Close()
	for limited, end := cmd.Flags().Changed("timeout"), time.Now().Add(timeout); ; {
		w := mail.Wait{Agent: agent, Timeout: relay.MaxWait}
		if limited {
			w.Timeout = min(w.Timeout, max(0, time.Until(end)))
		}
		waited, err := ops.WaitForMail.Call(cmd.Context(), exchange, w)
		switch {
		case cmd.Context().Err() != nil:
			return exitInterrupted
		case err != nil:
			return err
		case waited.Line != "":
			return printResult(cmd, waited, func(out *terminal.Screen) { out.Linef("%s", waited.Line) })
		case w.Timeout < relay.MaxWait:
			progress(cmd).Linef("No mail yet.")
			return cmp.Or[error](printResult(cmd, waited, func(*terminal.Screen) {}), exitTimedOut)
		}
	}
}
