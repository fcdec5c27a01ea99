package main

import (
	"github.com/spf13/cobra"

	"messrelay/internal/setup"
)

func linkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "link",
		Short: "Answer your coding agents' prompts from your chat account",
		Long: `Print a code to send to the bot. The account that sends it is written into the
config, or a stored tenant's settings, as one that answers prompts, and so can allow
commands. The code works once, for ten minutes.`,
		Example: "  mess-relay link",
		Args:    takes(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return setup.Link(cmd.Context(), setup.Options{Env: environment(cmd), Screen: progress(cmd)})
		},
	}
}
