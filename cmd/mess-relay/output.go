package main

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"messrelay/internal/terminal"
	"messrelay/mess"
)

// The exit codes of a wait, beside those that every command has.
const (
	exitRefused     exitCode = 3
	exitTimedOut    exitCode = 4
	exitNeedsInput  exitCode = 5
	exitInterrupted exitCode = 130
)

const waitExitHelp = `Exit codes: 0 completed, 1 error, 2 wrong usage, 3 declined or otherwise ended
undone, or any answer but Yes to a yes-or-no question, 4 timed out, 5 a question
needs your answer, 130 interrupted.`

func addJSONFlag(cmd *cobra.Command) { cmd.Flags().Bool("json", false, "print JSON") }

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

// progress is where a command tells all that is not its result.
func progress(cmd *cobra.Command) *terminal.Screen { return terminal.NewScreen(cmd.ErrOrStderr()) }

// reported is an error that came after a command had printed its result.
type reported struct{ error }

func (r reported) Unwrap() error { return r.error }

// printError looks for --json itself, as the error may be that the flags could not be read.
func printError(err error) {
	terminal.NewScreen(os.Stderr).Linef("mess-relay: %v", err)
	flags := os.Args
	if end := slices.Index(flags, "--"); end >= 0 {
		flags = flags[:end]
	}
	if _, late := errors.AsType[reported](err); late || !slices.Contains(flags, "--json") && !slices.Contains(flags, "--json=true") {
		return
	}
	code := cmp.Or(mess.CodeOf(err), "failed")
	if errors.Is(err, exitUsage) {
		code = "usage"
	}
	_ = terminal.WriteJSON(os.Stdout, mess.Refusal{Code: code, Message: err.Error()}) // stderr has it too.
}

func newLog(w io.Writer) *slog.Logger { return slog.New(slog.NewTextHandler(w, nil)) }
