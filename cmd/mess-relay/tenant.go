package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/plaintext"
	"messrelay/internal/terminal"
	"messrelay/relay/admin"
	"messrelay/relay/directory"
	"messrelay/relay/ops"
)

func tenantCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "tenant",
		Short: "Create, list, limit, suspend and delete tenants without editing a file",
		Long: `These tenants are kept in the store, so every replica serves them and a backup
holds them. Those of the config file are listed too, and are changed only there.`,
		Example: "  mess-relay tenant create lab --channel bot=123456789012345678",
	}, tenantCreateCommand(), tenantListCommand(), tenantUpdateCommand(),
		tenantLimitCommand(), tenantSuspendCommand(), tenantResumeCommand(), tenantExportCommand(), tenantDeleteCommand())
}

// tenantFlags are the two ways to give a tenant's settings.
type tenantFlags struct {
	channels []string
	file     string
}

func (f *tenantFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.channels, "channel", nil, "post in a channel of a bot in the config, given as `CONNECTION=ID`; may be repeated")
	cmd.Flags().StringVar(&f.file, "settings", "", "read the keys of a tenant from this YAML `file`, or - for stdin")
}

func (f *tenantFlags) settings(cmd *cobra.Command) (string, error) {
	switch {
	case f.file == "":
		return channelSettings(cmd, f.channels)
	case len(f.channels) > 0:
		return "", usageError(cmd, errors.New("give --channel or --settings; the file can hold channels too"))
	}
	return readSettings(cmd, f.file)
}

// readSettings reads a file, or stdin for -.
func readSettings(cmd *cobra.Command, path string) (string, error) {
	text, err := readInput(cmd, path)
	if err == nil && strings.TrimSpace(text) == "" {
		err = errors.New("the settings are empty; to have none, write {}")
	}
	return text, err
}

// channelSettings names each channel after its connection.
func channelSettings(cmd *cobra.Command, given []string) (string, error) {
	type channel struct {
		Connection string `json:"connection"`
		ID         string `json:"id"`
	}
	channels := map[string]channel{}
	for _, text := range given {
		connection, id, ok := strings.Cut(text, "=")
		if connection = strings.ToLower(strings.TrimSpace(connection)); !ok || strings.Contains(connection, "/") {
			return "", usageError(cmd, errors.New("--channel takes the name of a connection, an = and the channel's ID or link"))
		}
		name := connection
		for n := 2; channels[name] != (channel{}); n++ {
			name = fmt.Sprintf("%s-%d", connection, n)
		}
		channels[name] = channel{connection, id}
	}
	text, err := json.Marshal(map[string]map[string]channel{"channels": channels})
	return string(text), err
}

func tenantCreateCommand() *cobra.Command {
	var flags tenantFlags
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a tenant",
		Long: `Create a tenant, which can be used at once. Without a channel, its requests go to
the web inbox. If the config file had a tenant of this name, and that was not purged,
the new one has its threads and tokens.`,
		Example: `  mess-relay tenant create lab
  mess-relay tenant create lab --channel bot=123456789012345678
  mess-relay tenant create lab --settings lab.yaml`,
		Args: takes(cobra.ExactArgs(1)),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
			settings, err := flags.settings(cmd)
			if err != nil {
				return err
			}
			t, err := ops.CreateTenant.Call(cmd.Context(), exchange, directory.Definition{Name: args[0], Settings: settings})
			if err != nil {
				return err
			}
			return printTenant(cmd, "Created", t)
		}),
	}
	flags.add(cmd)
	return withJSON(cmd)
}

func tenantUpdateCommand() *cobra.Command {
	var flags tenantFlags
	cmd := &cobra.Command{
		Use:     "update NAME",
		Short:   "Replace a tenant's settings",
		Long:    "Replace all of a stored tenant's settings: what you leave out is gone. Its threads, tokens and quotas stay.",
		Example: "  mess-relay tenant update lab --settings lab.yaml",
		Args:    takes(cobra.ExactArgs(1)),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, args []string) error {
			if args[0] == "" || flags.file == "" && len(flags.channels) == 0 {
				return usageError(cmd, errors.New("give the tenant's name, and its new settings with --settings or --channel"))
			}
			settings, err := flags.settings(cmd)
			if err != nil {
				return err
			}
			t, err := ops.UpdateTenant.Call(cmd.Context(), exchange, admin.TenantUpdate{Name: args[0], Settings: settings})
			if err != nil {
				return err
			}
			return printTenant(cmd, "Updated", t)
		}),
	}
	flags.add(cmd)
	return withJSON(cmd)
}

func printTenant(cmd *cobra.Command, done string, t directory.Entry) error {
	err := printResult(cmd, t, func(out *terminal.Screen) {
		out.Linef("%s %s. Use it with --tenant %[2]s or MESS_TENANT=%[2]s, and check it with `%s`.", done, t.Name, terminal.Command("doctor", "--tenant", t.Name))
	})
	if err == nil && !t.Served {
		err = fmt.Errorf("the tenant is stored, but not served: %s", t.Problem)
	}
	return err
}

func tenantListCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:     "list",
		Short:   "List tenants",
		Long:    "List the tenants of the config file and of the store, and say what is wrong with any.",
		Example: "  mess-relay tenant list",
		Args:    takes(cobra.NoArgs),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, _ []string) error {
			list, err := ops.Tenants.Call(cmd.Context(), exchange, struct{}{})
			if err != nil {
				return err
			}
			return printResult(cmd, list, func(out *terminal.Screen) { showTenants(out, list.Tenants...) })
		}),
	})
}

func showTenants(out *terminal.Screen, tenants ...directory.Entry) {
	var rows [][]string
	var problems []string
	for _, t := range tenants {
		home, quotas := "-", "-"
		if t.Home.Space != "" {
			home = strings.TrimSpace(t.Home.Connection + " " + t.Home.Space + " " + plaintext.Line(t.Title))
		}
		if q := t.Limits; q.Storage > 0 {
			quotas = fmt.Sprintf("%d open, %d MiB, %d writes/min", q.OpenThreads, q.Storage>>20, q.WritesPerMinute)
		}
		rows = append(rows, []string{t.Name, string(t.Source), tenantState(t), home, quotas, strings.Join(t.Channels, ", ")})
		if why := cmp.Or(t.Problem, t.Suspension.String()); why != "" {
			problems = append(problems, t.Name+": "+plaintext.Line(why))
		}
	}
	out.Columns(strings.Fields("NAME SOURCE STATE HOME QUOTAS CHANNELS"), rows)
	out.Warnings(problems...)
}

func tenantState(t directory.Entry) string {
	switch {
	case !t.Served:
		return "stopped"
	case t.Suspension != (directory.Suspension{}):
		return "suspended"
	case t.Problem != "":
		return "on its last good settings"
	}
	return "served"
}
