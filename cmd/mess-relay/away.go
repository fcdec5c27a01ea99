package main

import (
	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/relay/ops"
	"messrelay/relay/prompts"
)

func awayCommand() *cobra.Command {
	return sayingWhere(true, &cobra.Command{
		Use:   "away",
		Short: "Send your coding agents' prompts to your phone",
		Long: `Say that you have left the desk. The prompts of your coding agents then go out at
once, and an agent that stops sends its last words. It lasts until "back".`,
		Example: "  mess-relay away",
	})
}

func backCommand() *cobra.Command {
	return sayingWhere(false, &cobra.Command{
		Use:     "back",
		Short:   "Answer your coding agents' prompts at the desk again",
		Long:    `Say that you are at the desk again, which undoes "away".`,
		Example: "  mess-relay back",
	})
}

func sayingWhere(away bool, cmd *cobra.Command) *cobra.Command {
	cmd.Args = takes(cobra.NoArgs)
	cmd.RunE = asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, _ []string) error {
		status, err := ops.SetAway.Call(cmd.Context(), exchange, prompts.Whereabouts{Away: away})
		if err != nil {
			return err
		}
		return printResult(cmd, status, func(out *terminal.Screen) {
			switch {
			case !away:
				out.Linef("You are back. Prompts wait for you at the keyboard.")
			case len(status.AnsweredBy) == 0:
				out.Linef("You are away. Prompts show only in the inbox, which `%s` opens. To get them in chat, run `%s`.", terminal.Command("open"), terminal.Command("link"))
			default:
				out.Linef("You are away. Prompts go out at once, until you run `%s`.", terminal.Command("back"))
			}
		})
	})
	return withJSON(cmd)
}
