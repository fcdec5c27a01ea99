package main

import (
	"context"

	"github.com/spf13/cobra"

	"messrelay/channels"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func approveCommand() *cobra.Command {
	return judging(channels.ActApprove, &cobra.Command{
		Use:   "approve REF [NUMBER]",
		Short: "Approve a request, or let a held one go out",
		Long: `Give your approval to a request that asks for approvals. Or, as an admin, approve one
that the tenant holds, so that its card goes out. With a NUMBER, approve that one of
the agent's held messages, which "show" lists.`,
		Example: "  mess-relay approve 2026-01-31-001\n  mess-relay approve 2026-01-31-001 2",
	})
}

// roundOf returns the round of approvals that the request is in, or 0 if an admin has yet to let it go out.
func roundOf(ctx context.Context, exchange ops.Conn, ref string) int {
	view, err := ops.Get.Call(ctx, exchange, requests.Lookup{Ref: ref})
	if err != nil || view.ApprovalRequired { // The action itself reports any error.
		return 0
	}
	return view.Round
}

func rejectCommand() *cobra.Command {
	return judging(channels.ActReject, &cobra.Command{
		Use:     "reject REF [REASON]",
		Short:   "Reject a request that asks for approvals",
		Long:    `Reject a request that asks for approvals. It ends as declined, whoever has approved it.`,
		Example: `  mess-relay reject 2026-01-31-001 "Not before the release"`,
	})
}

func withdrawCommand() *cobra.Command {
	return judging(channels.ActWithdraw, &cobra.Command{
		Use:     "withdraw REF",
		Short:   "Take back your approval",
		Long:    `Take back your approval of a request that has not been decided yet.`,
		Example: `  mess-relay withdraw 2026-01-31-001`,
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
