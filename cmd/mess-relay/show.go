package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func showCommand() *cobra.Command {
	var save saveFlag
	cmd := &cobra.Command{
		Use:               "show REF",
		Short:             "Show a request and its conversation",
		Long:              `Show a request, its cards, its files and its conversation. "last" is the newest.`,
		Example:           "  mess-relay show last\n  mess-relay show 2026-01-31-001 --save photos",
		Args:              cobra.MatchAll(refFirst, takes(cobra.MaximumNArgs(1))),
		ValidArgsFunction: completeRefs(""),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
			ref, err := orNewest(cmd.Context(), exchange, args[0])
			if err != nil {
				return err
			}
			view, err := ops.Get.Call(cmd.Context(), exchange, requests.Lookup{Ref: ref})
			if err != nil {
				return err
			}
			if err := save.check(); err != nil {
				return err
			}
			request := terminal.Detail(view)
			unsaved := save.files(cmd.Context(), exchange, request)
			return cmp.Or(printResult(cmd, request, func(out *terminal.Screen) { out.Show(request) }), unsaved)
		}),
	}
	save.add(cmd)
	return withJSON(cmd)
}
