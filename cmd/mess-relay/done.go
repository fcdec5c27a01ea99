package main

import (
	"github.com/spf13/cobra"

	"messrelay/channels"
)

func doneCommand() *cobra.Command {
	return acting(channels.ActDone, &cobra.Command{
		Use:   "done REF [TEXT]",
		Short: "Complete a request",
		Long: `Complete a request, with the answer if there is one. For a form, give each
value with --value, or as lines of "name: value". Good ones are kept even if others are wrong.`,
		Example: `  mess-relay done 2026-01-31-001 "It is closed" --file door.jpg
  mess-relay done last --value reading=1042.5 --value leaking=no
  mess-relay done last`,
	})
}
