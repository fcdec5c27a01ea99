package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"messrelay/internal/api"
	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/store"
)

type purgeResult struct {
	Purged store.Tenant `json:"purged"`
}

func purgeCommand() *cobra.Command {
	var sure bool
	cmd := &cobra.Command{
		Use:   "purge TENANT",
		Short: "Erase all that a removed tenant left in the store",
		Long: `Erase the threads, attachments and tokens of a tenant that is no longer in the
config. Only a backup can bring them back. Its cards in chat, its folder and its
repository stay as they are.`,
		Example: "  mess-relay purge old-lab --yes",
		Args:    takes(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			tenant := store.Tenant(strings.ToLower(args[0]))
			if !sure {
				return usageError(cmd, fmt.Errorf("this erases all of %q for good; add --yes if you mean it", tenant))
			}
			err := launch.UseStorage(cmd.Context(), environment(cmd), func(s api.Storage) error { return s.Purge(cmd.Context(), tenant) })
			if err != nil {
				return err
			}
			return printResult(cmd, purgeResult{tenant}, func(out *terminal.Screen) { out.Linef("Purged %s.", tenant) })
		},
	}
	cmd.Flags().BoolVar(&sure, "yes", false, "confirm that it cannot be undone")
	return withJSON(cmd)
}
