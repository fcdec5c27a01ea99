package main

import (
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"messrelay/internal/terminal"
)

// withJSON gives a command the flag --json.
func withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("json", false, "print JSON")
	return cmd
}

func wantsJSON(cmd *cobra.Command) bool { return cmd.Flag("json").Value.String() == "true" }

// printResult prints a value as JSON if that was asked for, and else in words.
func printResult(cmd *cobra.Command, value any, inWords func(*terminal.Screen)) error {
	if wantsJSON(cmd) {
		return terminal.WriteJSON(cmd.OutOrStdout(), value)
	}
	screen := terminal.NewScreen(cmd.OutOrStdout())
	inWords(screen)
	return screen.Err()
}

// printSecret prints a new secret alone on stdout, for scripts, and says on stderr what it is.
func printSecret(cmd *cobra.Command, value any, secret, about string) error {
	return printResult(cmd, value, func(out *terminal.Screen) {
		progress(cmd).Linef("%s It is shown only now.", about)
		out.Linef("%s", secret)
	})
}

// progress is where a command tells all that is not its result.
func progress(cmd *cobra.Command) *terminal.Screen { return terminal.NewScreen(cmd.ErrOrStderr()) }

func newLog(w io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }
