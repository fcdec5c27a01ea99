package main

import (
	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

func eraseCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "erase REF",
		Short: "Remove the words and files of a message or a thread",
		Long: `Remove the words and files of one message, or of a whole request, note or mail,
from the store, the cards and the mirrors. A marker takes their place. It cannot be
undone. An open request that is erased whole is cancelled.

"mess-relay show REF" gives each message's name. The result lists the places that
the relay cannot reach, such as git history.`,
		Example:           "  mess-relay erase 2026-01-31-001/response-002\n  mess-relay erase 2026-01-31-001",
		Args:              takes(cobra.ExactArgs(1)),
		ValidArgsFunction: completeRefs(""),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
			erased, err := ops.Erase.Call(cmd.Context(), exchange, admin.Erasure{Ref: args[0]})
			if err != nil {
				return err
			}
			return printResult(cmd, erased, func(out *terminal.Screen) {
				out.Linef("Erased %s. Cards and mirrors follow in a moment. The words may remain in:", erased.Ref)
				for _, place := range erased.Unreached {
					out.Linef("  - %s", place)
				}
				out.Linef("If they held a secret, change it.")
			})
		}),
	})
}
