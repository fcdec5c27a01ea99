package main

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/directory"
	"messrelay/relay/ops"
)

// printState prints a tenant as the list does, unless changing it has failed.
func printState(cmd *cobra.Command, t directory.Entry, err error) error {
	if err != nil {
		return err
	}
	return printResult(cmd, t, func(out *terminal.Screen) { showTenants(out, t) })
}

func tenantLimitCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:     "limit NAME KEY=VALUE...",
		Short:   "Change a tenant's quotas",
		Long:    "Change some of a stored tenant's quotas. The keys are those under limits in the config file.",
		Example: "  mess-relay tenant limit lab storage=2GiB open_threads=1000",
		Args:    takes(cobra.MinimumNArgs(2), notBlank("the name")),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
			limits := mess.Map()
			for _, pair := range args[1:] {
				key, value, _ := strings.Cut(pair, "=")
				if strings.TrimSpace(value) == "" {
					return usageError(cmd, errors.New("write each quota as KEY=VALUE, like storage=2GiB"))
				}
				limits = limits.WithText(strings.TrimPrefix(key, "limits."), value)
			}
			t, err := ops.LimitTenant.Call(cmd.Context(), exchange, admin.TenantLimits{Name: args[0], Limits: limits})
			return printState(cmd, t, err)
		}),
	})
}

func tenantSuspendCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "suspend NAME [REASON]",
		Short: "Stop a tenant's work, and keep its data",
		Long: `Refuse a stored tenant's calls with the reason, and post nothing for it, until you
resume it. Its admin can still export it.`,
		Example: `  mess-relay tenant suspend lab "unpaid since March"`,
		Args:    takes(cobra.MinimumNArgs(1), notBlank("the name")),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
			t, err := ops.SuspendTenant.Call(cmd.Context(), exchange, admin.TenantSuspension{Name: args[0], Reason: strings.Join(args[1:], " ")})
			return printState(cmd, t, err)
		}),
	})
}

func tenantResumeCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:     "resume NAME",
		Short:   "End a tenant's suspension",
		Long:    "Serve a suspended tenant again. If its bot was removed, this also calls off the erasure.",
		Example: "  mess-relay tenant resume lab",
		Args:    takes(cobra.ExactArgs(1), notBlank("the name")),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
			t, err := ops.ResumeTenant.Call(cmd.Context(), exchange, admin.TenantName{Name: args[0]})
			return printState(cmd, t, err)
		}),
	})
}

func tenantDeleteCommand() *cobra.Command {
	var sure bool
	cmd := withJSON(&cobra.Command{
		Use:   "delete NAME",
		Short: "Delete a tenant, and erase all that it has",
		Long: `Erase a stored tenant with its settings, threads, attachments, tokens and journal.
Its cards in chat and its repository stay as they are. With MESS_URL and an admin's
token, NAME must be the token's own tenant.`,
		Example: "  mess-relay tenant delete lab --yes",
		Args:    takes(cobra.ExactArgs(1), notBlank("the name")),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) (err error) {
			var gone admin.DeletedTenant
			switch {
			case !sure:
				return usageError(cmd, fmt.Errorf("this erases all of %q for good; add --yes if you mean it", args[0]))
			case environment(cmd)("MESS_URL") != "":
				gone, err = ops.DeleteTenant.Call(cmd.Context(), exchange, admin.Deletion{Confirm: args[0]})
			default:
				gone, err = ops.EraseTenant.Call(cmd.Context(), exchange, admin.TenantName{Name: args[0]})
			}
			if err != nil {
				return err
			}
			return printResult(cmd, gone, func(out *terminal.Screen) { out.Linef("Deleted %s, and erased all that it had.", gone.Deleted) })
		}),
	})
	cmd.Flags().BoolVar(&sure, "yes", false, "confirm that it cannot be undone")
	return cmd
}

func tenantExportCommand() *cobra.Command {
	var e exporting
	cmd := &cobra.Command{
		Use:   "export FILE",
		Short: "Write all that a tenant has to a zip",
		Long: `Write the tenant's threads, attachments, notes, mail, journal and settings to a zip,
without any secret. It works while the tenant is suspended, and import takes its threads.`,
		Example: "  mess-relay tenant export lab.zip --tenant lab",
		Args:    takes(cobra.ExactArgs(1)),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
			content, err := ops.ExportTenant.Call(cmd.Context(), exchange, struct{}{})
			if err != nil {
				return err
			}
			defer content.Close()
			e.Path = args[0]
			if err = e.saveZip(content, false); errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%w; choose another name, or add --force", err)
			} else if err != nil {
				return err
			}
			return printResult(cmd, e, func(out *terminal.Screen) { out.Linef("Wrote %s.", e.Path) })
		}),
	}
	cmd.Flags().BoolVar(&e.force, "force", false, "replace a file that is there")
	return withJSON(cmd)
}
