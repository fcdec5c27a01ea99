// Mess-relay lets an AI agent ask people, in a chat, for what only a
// person can do.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the program at once.
	context.AfterFunc(ctx, restore)
	err := newRoot().ExecuteContext(ctx)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = exitInterrupted
	}
	os.Exit(report(err))
}

// exitCode, as a command's error, ends the program with that code and no message.
// To give a message too, join it to another error with withExitCode.
type exitCode int

func (exitCode) Error() string { return "" }

const (
	exitFailure exitCode = 1
	exitUsage   exitCode = 2
)

func withExitCode(code exitCode, err error) error { return fmt.Errorf("%w%w", code, err) }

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
