package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/relay/mail"
	"messrelay/relay/ops"
)

func resetKeyCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "reset-key AGENT",
		Short: "Give an agent that has lost its mail key a new one",
		Long: `Print a new key for an agent's mail on stdout, once. The old key stops working,
and connections that act as the agent must register again. Its mail and rooms stay.`,
		Example: "  mess-relay reset-key reviewer",
		Args:    takes(cobra.ExactArgs(1), notBlank("the agent's name")),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
			key, err := ops.ResetMailKey.Call(cmd.Context(), exchange, mail.Lookup{Name: args[0]})
			if err != nil {
				return err
			}
			about := fmt.Sprintf("Have %s call register with this key.", key.Name)
			return printSecret(cmd, key, key.Secret, about)
		}),
	})
}
