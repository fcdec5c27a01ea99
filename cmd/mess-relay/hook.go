package main

import (
	"errors"

	"github.com/spf13/cobra"

	"messrelay/internal/hosts"
)

// exitRewake has Claude Code start a turn. Every host takes 2 for a refusal, so no failure may end with it.
const exitRewake exitCode = 2

func hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "hook claude|codex|gemini",
		Short: "Answer a coding agent's hook",
		Long: `Turn a host's prompt, read from stdin, into a card, and print the decision. The
host runs this, once "connect" has set it up. On any failure it prints nothing,
which leaves the decision to the host.`,
		Example: "  mess-relay hook claude < input.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			var host *hosts.Host
			if len(args) == 1 {
				host = hosts.Named(args[0])
			}
			if host == nil || !host.HasHooks() {
				return errors.New("name the host: claude, codex or gemini")
			}
			err := host.Hook(cmd.Context(), environment(cmd), cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr())
			if errors.Is(err, hosts.ErrRewake) {
				return exitRewake
			} else if err != nil {
				progress(cmd).Linef("mess-relay: %v; the host decides", err)
			}
			return nil
		},
	}
}
