package main

import (
	"errors"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/relay/deliveries"
	"messrelay/relay/ops"
)

func deliveriesCommand() *cobra.Command {
	var how deliveries.Settlement
	cmd := &cobra.Command{
		Use:   "deliveries [REF]",
		Short: "Show what has not reached a chat, and settle it",
		Long: `Show how far the cards of a request or note have got. Without REF, show the
health of each destination and mirror, and every card that has not arrived.

A failed card did not arrive: mend the cause, and use --retry. An uncertain one
may have: look in the channel, and use --arrived or --missing. With --arrived,
give its --link too, so that it is kept up to date and replies to it are heard.`,
		Example: `  mess-relay deliveries
  mess-relay deliveries 2026-01-31-001 --missing`,
		Args:              takes(cobra.MaximumNArgs(1)),
		ValidArgsFunction: completeRefs(""),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
			how.Ref = firstOr(args, "")
			for _, remedy := range []deliveries.Remedy{deliveries.Retry, deliveries.Arrived, deliveries.Missing} {
				if cmd.Flag(string(remedy)).Value.String() != "true" {
					continue
				}
				if how.As != "" || how.Ref == "" {
					return usageError(cmd, errors.New("give a ref, and one of --retry, --arrived and --missing"))
				}
				how.As = remedy
			}
			if how.Link != "" && how.As != deliveries.Arrived {
				return usageError(cmd, errors.New("--link goes with a ref and --arrived"))
			}
			report, err := reportDeliveries(cmd, exchange, how)
			if err != nil {
				return err
			}
			return printResult(cmd, report, func(out *terminal.Screen) { out.Outbox(report) })
		}),
	}
	cmd.Flags().Bool(string(deliveries.Retry), false, "send a failed card again")
	cmd.Flags().Bool(string(deliveries.Arrived), false, "an uncertain card is there: send no other")
	cmd.Flags().Bool(string(deliveries.Missing), false, "an uncertain card is not there: send it again")
	cmd.Flags().StringVar(&how.Destination, "destination", "", "settle only the card for this `name`")
	cmd.Flags().StringVar(&how.Link, "link", "", "with --arrived: the card's `url`, as the chat copies it")
	return withJSON(cmd)
}

func reportDeliveries(cmd *cobra.Command, exchange *launch.Exchange, how deliveries.Settlement) (report terminal.Outbox, err error) {
	ctx := cmd.Context()
	if how.Ref, err = orNewest(ctx, exchange, how.Ref); err != nil {
		return report, err
	}
	if how.As != "" {
		settled, err := ops.Settle.Call(ctx, exchange, how)
		report.Threads = []deliveries.Dispatch{settled}
		return report, err
	}
	which := ops.Dispatches
	if how.Ref == "" {
		which = ops.Undelivered
		health, err := ops.Health.Call(ctx, exchange, struct{}{})
		if err != nil {
			return report, err
		}
		report.Destinations, report.Mirrors = health.Destinations, health.Mirrors
	}
	report.Dispatches, err = which.Call(ctx, exchange, deliveries.Lookup{Ref: how.Ref})
	return report, err
}
