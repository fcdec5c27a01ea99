package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"messrelay/config"
	"messrelay/internal/hosts"
	"messrelay/internal/setup"
	"messrelay/internal/terminal"
)

func connectCommand() *cobra.Command {
	var c hosts.Connection
	cmd := &cobra.Command{
		Short: "Give the relay to a coding agent",
		Long: `Add the relay to a host's settings, let its tools run without a prompt, and install
the hooks that send the host's prompts to your phone. Other settings stay as they
are, and a second run changes nothing.

MESS_AGENT_ID, MESS_DIR, MESS_CONFIG, MESS_TENANT, MESS_TOOLSETS, MESS_URL and
MESS_TOKEN, if they are set, are passed on to the agent.`,
		Example: "  mess-relay connect claude\n  mess-relay connect codex --dry-run\n  mess-relay connect gemini --remove",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) != 1 || hosts.Named(args[0]) == nil {
				return usageError(cmd, errors.New("name one host: "+config.Either(cmd.ValidArgs)))
			}
			host := hosts.Named(args[0])
			c.Env = environment(cmd)
			if _, err := config.LoadClient(c.Env); err != nil {
				return err
			}
			if c.Program, err = lastingPath(); err != nil && !c.Remove {
				return err
			}
			report, err := host.Connect(cmd.Context(), c)
			if err != nil {
				return err
			}
			err = printResult(cmd, report, func(out *terminal.Screen) { printConnection(out, host, c, report) })
			if err != nil || c.Remove || c.DryRun || !host.HasHooks() {
				return err
			}
			linking := setup.Options{Env: c.Env, Screen: progress(cmd)}
			if !wantsJSON(cmd) {
				linking.Keyboard = terminal.NewKeyboard(cmd.InOrStdin(), linking.Screen)
			}
			return setup.OfferLink(cmd.Context(), linking)
		},
	}
	for _, host := range hosts.All() {
		cmd.ValidArgs = append(cmd.ValidArgs, host.Name)
	}
	cmd.Use = "connect " + strings.Join(cmd.ValidArgs, "|")
	cmd.Flags().BoolVar(&c.DryRun, "dry-run", false, "show the change, and make none")
	cmd.Flags().BoolVar(&c.Remove, "remove", false, "take the relay out again")
	return withJSON(cmd)
}

// lastingPath prefers the link by which the program was run, since a package manager moves its
// target with each version.
func lastingPath() (string, error) {
	path, lasting := terminal.Executable()
	if !lasting {
		return path, errors.New("`go run` keeps no program for an agent to start: run `go install ./cmd/mess-relay`, and then this command as `mess-relay`")
	}
	link, _ := exec.LookPath(os.Args[0]) // What it cannot find is not the same file.
	linked, _ := os.Stat(link)
	if self, err := os.Stat(path); err == nil && os.SameFile(self, linked) {
		return filepath.Abs(link)
	}
	return path, nil
}

func printConnection(out *terminal.Screen, host *hosts.Host, c hosts.Connection, report hosts.Report) {
	for _, file := range report.Files {
		out.Line(terminal.Bold.Of(file.Path))
		for _, change := range file.Changes {
			mark := terminal.Bad.Of("  - ")
			if change.Added {
				mark = terminal.Good.Of("  + ")
			}
			// A real run lists only what the user may not expect: the settings that it replaced.
			if replaced := !change.Added && !c.Remove; c.DryRun || replaced {
				out.Line(mark, terminal.Plain.Of(change.Key+" "), terminal.Dim.Of(change.Value))
			}
		}
	}
	state := host.Title + " is connected."
	if c.Remove {
		state = host.Title + " is not connected."
	}
	switch {
	case len(report.Files) == 0:
		out.Linef("Nothing to change: %s", state)
	case c.DryRun:
		out.Linef("That is what would change. Nothing was written.")
	default:
		out.Line(terminal.Good.Of(state))
	}
	for i, step := range report.Steps {
		out.Line(terminal.Bold.Of(fmt.Sprintf("%d. ", i+1)), terminal.Plain.Of(step))
	}
}
