package main

import (
	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/terminal"
)

type stopResult struct {
	Stopped bool `json:"stopped"`
}

func stopCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "stop",
		Short: "Stop the daemon",
		Long: `Stop the daemon of MESS_DIR, once it has finished what is in flight, and forget
the variables that it was started with. No request is lost, but buttons do nothing
until it runs again. The next call starts it, as does an agent that is waiting.`,
		Example: "  mess-relay stop",
		Args:    takes(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			pid, err := launch.Stop(cmd.Context(), environment(cmd))
			if err != nil {
				return err
			}
			return printResult(cmd, stopResult{pid != 0}, func(out *terminal.Screen) {
				if pid == 0 {
					out.Linef("No daemon is running.")
				} else {
					out.Linef("Stopped the daemon (pid %d).", pid)
				}
			})
		},
	})
}
