package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/relay/mail"
	"messrelay/relay/ops"
)

func resetKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset-key AGENT",
		Short: "Give an agent that has lost its mail key a new one",
		Long: `Print a new key for an agent's mail on stdout, once. The old key stops working,
and connections that act as the agent must register again. Its mail and rooms stay.`,
		Example: "  mess-relay reset-key reviewer",
		Args:    takes(cobra.ExactArgs(1)),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
			if args[0] == "" {
				return usageError(cmd, errors.New("the agent's name is empty"))
			}
			key, err := ops.ResetMailKey.Call(cmd.Context(), exchange, mail.Lookup{Name: args[0]})
			if err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return terminal.WriteJSON(cmd.OutOrStdout(), key)
			}
			progress(cmd).Linef("Have %s call register with this key. It is shown only now.", key.Name)
			_, err = fmt.Fprintln(cmd.OutOrStdout(), key.Secret)
			return err
		}),
	}
	addJSONFlag(cmd)
	return cmd
}
