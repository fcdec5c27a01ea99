package main

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"messrelay/internal/terminal"
	"messrelay/mess"
)

// exitCode, as a command's error, ends the program with that code and no message.
// To give a message too, wrap it together with another error.
type exitCode int

func (exitCode) Error() string { return "" }

const (
	exitFailure exitCode = 1
	exitUsage   exitCode = 2
	// These three are for commands that wait for an answer.
	exitRefused    exitCode = 3
	exitTimedOut   exitCode = 4
	exitNeedsInput exitCode = 5

	exitInterrupted exitCode = 130
)

const waitExitHelp = `Exit codes: 0 completed, 1 error, 2 wrong usage, 3 declined or otherwise ended
undone, or any answer but Yes to a yes-or-no question, 4 timed out, 5 a question
needs your answer, 130 interrupted.`

func report(err error) int {
	if err == nil {
		return 0
	}
	if err.Error() != "" {
		printError(err)
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	return int(exitFailure)
}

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
