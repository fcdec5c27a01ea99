package main

import (
	"github.com/spf13/cobra"

	"messrelay/channels"
)

func approveCommand() *cobra.Command {
	return judging(channels.ActApprove, &cobra.Command{
		Use:   "approve REF [NUMBER]",
		Short: "Let a held request or message go out",
		Long: `Approve a request that the tenant holds for an admin, so that its card goes out.
With a NUMBER, approve that one of the agent's later messages, which "show" lists.`,
		Example: "  mess-relay approve 2026-01-31-001\n  mess-relay approve 2026-01-31-001 2",
	})
}

func refuseCommand() *cobra.Command {
	return judging(channels.ActRefuse, &cobra.Command{
		Use:   "refuse REF [NUMBER] [REASON]",
		Short: "Turn a held request or message down",
		Long: `Refuse a request that the tenant holds for an admin. It ends as declined, and nobody is asked.
With a NUMBER, refuse just that one of the agent's later messages, which "show" lists.`,
		Example: `  mess-relay refuse 2026-01-31-001 "Not during the night"`,
	})
}

func judging(verdict channels.Action, cmd *cobra.Command) *cobra.Command {
	acting(verdict, cmd).Flag("file").Hidden = true
	return cmd
}
