package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"messrelay/internal/daemon/version"
	"messrelay/internal/terminal"
)

type versionResult struct {
	version.Build
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func versionCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  mess-relay version\n  mess-relay version --json",
		Args:    takes(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			about := versionResult{version.Current, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			return printResult(cmd, about, func(out *terminal.Screen) {
				out.Linef("mess-relay %s (%s, %s)", about.Version, about.Go, about.Platform)
			})
		},
	})
}
