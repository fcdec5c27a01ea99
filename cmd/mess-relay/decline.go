package main

import (
	"github.com/spf13/cobra"

	"messrelay/channels"
)

func declineCommand() *cobra.Command {
	return acting(channels.ActDecline, &cobra.Command{
		Use:   "decline REF [REASON]",
		Short: "Turn a request down",
		Long: `Turn a request down, and tell the asker why. That ends it, unless its route names
others who have yet to decline. An admin whom the route does not name ends it at once.`,
		Example: `  mess-relay decline 2026-01-31-001 "Nobody is home"`,
	})
}
