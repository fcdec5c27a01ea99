package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
	"messrelay/relay/signup"
)

func inviteCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "invite",
		Short:   "Create, list and revoke the codes with which chat servers sign up",
		Long:    "Where a connection has signup: invite, a server's admin gives a code after the set-up command.",
		Example: "  mess-relay invite create --note \"chess club\"",
	}, inviteCreateCommand(), inviteListCommand(), inviteRevokeCommand())
}

func inviteCreateCommand() *cobra.Command {
	var wanted signup.Invitation
	cmd := &cobra.Command{
		Use:     "create",
		Short:   "Create an invite, and print its code once",
		Long:    "Print a code that lets one server sign up. Only its hash is kept, so it cannot be shown again.",
		Example: "  mess-relay invite create --note \"chess club\" --expires 2d",
		Args:    takes(cobra.NoArgs),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, _ []string) error {
			invite, err := ops.CreateInvite.Call(cmd.Context(), exchange, wanted)
			if err != nil {
				return usageIfInvalid(cmd, err)
			}
			about := fmt.Sprintf("Invite %s works once, until %s.", invite.ID, terminal.MomentOr(invite.Expires, ""))
			return printSecret(cmd, invite, invite.Code, about)
		}),
	}
	cmd.Flags().StringVar(&wanted.Note, "note", "", "`text` that reminds you whom it is for")
	cmd.Flags().StringVar(&wanted.ExpiresIn, "expires", "", "end it after this `duration` (default 7d)")
	return withJSON(cmd)
}

func inviteListCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:     "list",
		Short:   "List the unused invites",
		Long:    "List the invites that still work, oldest first.",
		Example: "  mess-relay invite list",
		Args:    takes(cobra.NoArgs),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, _ []string) error {
			list, err := ops.Invites.Call(cmd.Context(), exchange, struct{}{})
			if err != nil {
				return err
			}
			return printResult(cmd, list, func(out *terminal.Screen) {
				if len(list.Invites) == 0 {
					progress(cmd).Linef("No unused invites. `mess-relay invite create` makes one.")
					return
				}
				var rows [][]string
				for _, i := range list.Invites {
					rows = append(rows, []string{i.ID, terminal.MomentOr(i.Created, ""), terminal.MomentOr(i.Expires, ""), i.Note})
				}
				out.Columns(strings.Fields("ID CREATED EXPIRES NOTE"), rows)
			})
		}),
	})
}

func inviteRevokeCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:     "revoke ID",
		Short:   "Revoke an invite",
		Long:    "Revoke an unused invite, by the ID that `invite list` shows.",
		Example: "  mess-relay invite revoke 3f9a1c0b7d2e",
		Args:    takes(cobra.ExactArgs(1), notBlank("the ID")),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
			revoked, err := ops.RevokeInvite.Call(cmd.Context(), exchange, admin.InviteID{ID: args[0]})
			if err != nil {
				return err
			}
			return printResult(cmd, revoked, func(out *terminal.Screen) { out.Linef("Revoked %s.", revoked.ID) })
		}),
	})
}
