package main

import (
	"strings"

	"github.com/spf13/cobra"

	"messrelay/internal/doctor"
	"messrelay/internal/terminal"
)

type doctorResult struct {
	OK     bool             `json:"ok"`
	Checks []doctor.Finding `json:"checks"`
}

func doctorCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "doctor",
		Short: "Check the set-up, and say how to mend it",
		Long: `Check the config, templates, store, daemon, tokens, scopes, intents, channel
permissions, folder and repository. It starts no daemon, posts nothing and prints
no secret.

Exit codes: 0 nothing failed, though there may be warnings; 1 a check failed.`,
		Example: "  mess-relay doctor\n  mess-relay doctor --tenant home --json",
		Args:    takes(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var report doctorResult
			out, count := terminal.NewScreen(cmd.OutOrStdout()), map[doctor.State]int{}
			doctor.Run(cmd.Context(), environment(cmd), func(f doctor.Finding) {
				report.Checks = append(report.Checks, f)
				if count[f.State]++; !wantsJSON(cmd) {
					printFinding(out, f)
				}
			})
			if cmd.Context().Err() != nil {
				return exitInterrupted
			}
			report.OK = count[doctor.Failed] == 0
			err := printResult(cmd, report, func(out *terminal.Screen) {
				out.Linef("\nPassed: %d. Warnings: %d. Failed: %d.", count[doctor.OK], count[doctor.Warning], count[doctor.Failed])
			})
			if err == nil && !report.OK {
				return exitFailure
			}
			return err
		},
	})
}

func printFinding(out *terminal.Screen, f doctor.Finding) {
	style := map[doctor.State]terminal.Style{doctor.OK: terminal.Good, doctor.Warning: terminal.Warn, doctor.Failed: terminal.Bad}[f.State]
	what := strings.TrimSpace(f.Check + " " + f.Subject)
	out.Line(style.Of(terminal.Pad(string(f.State), 9)), terminal.Bold.Of(terminal.Pad(what+" ", 17)), terminal.Plain.Of(f.Message))
}
