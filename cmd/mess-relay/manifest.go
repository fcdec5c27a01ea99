package main

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/drivers"
)

func manifestCommand() *cobra.Command {
	var hosting channels.Hosting
	var platforms []string
	for _, d := range drivers.All {
		if d.Manifest != nil {
			platforms = append(platforms, d.Name)
		}
	}
	cmd := &cobra.Command{
		Use:   "manifest PLATFORM",
		Short: "Print the manifest from which a chat creates the app",
		Long: `Print the manifest of an app for one workspace of your own. With --public-url,
print that of an app which any workspace can add. PLATFORM is ` + config.Either(platforms) + ".",
		Example: `  mess-relay manifest slack
  mess-relay manifest slack --public-url https://mess.example.org`,
		Args:      takes(cobra.ExactArgs(1)),
		ValidArgs: platforms,
		RunE: func(cmd *cobra.Command, args []string) error {
			driver := drivers.All.Named(strings.ToLower(args[0]))
			address, err := url.Parse(hosting.PublicURL)
			switch {
			case driver.Manifest == nil:
				return usageError(cmd, errors.New("PLATFORM must be "+config.Either(platforms)))
			case hosting.PublicURL == "" && hosting != channels.Hosting{}:
				return usageError(cmd, errors.New("--connection and --socket go with --public-url"))
			case hosting.PublicURL != "" && (err != nil || address.Scheme != "https" || address.Host == ""):
				return usageError(cmd, errors.New("--public-url must be the relay's public_url, like https://mess.example.org"))
			case hosting.Connection == "":
				hosting.Connection = driver.Name
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), driver.Manifest(hosting))
			return err
		},
	}
	cmd.Flags().StringVar(&hosting.PublicURL, "public-url", "", "the `address` that the config has as public_url")
	cmd.Flags().StringVar(&hosting.Connection, "connection", "", "the connection's `name` in the config (default the platform's)")
	cmd.Flags().BoolVar(&hosting.Socket, "socket", false, "take events over a socket, and not at the public address")
	return cmd
}
