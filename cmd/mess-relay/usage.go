package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"messrelay/mess"
)

func usageError(cmd *cobra.Command, err error) error {
	return withExitCode(exitUsage, fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath()))
}

// takes makes the failure of a check of the arguments a usage error.
func takes(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return usageError(cmd, err)
		}
		return nil
	}
}

// usageIfInvalid makes the relay's refusal of an invalid call a usage error. It is for calls
// that are made of flags and arguments alone.
func usageIfInvalid(cmd *cobra.Command, err error) error {
	if mess.CodeOf(err) == mess.Invalid {
		return usageError(cmd, err)
	}
	return err
}

// checkBuiltIns holds the commands that cobra adds to the same exit codes.
func checkBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				topic, rest, _ := root.Find(args) // What it cannot place is in rest.
				return takes(noCommand)(topic, rest)
			}
		case "completion":
			cmd.Args, cmd.RunE = takes(noCommand), root.RunE
			for _, shell := range cmd.Commands() {
				shell.Args = takes(cobra.NoArgs)
			}
		}
	}
}
