package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"messrelay/mess"
)

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w%w; see `%s --help`", exitUsage, err, cmd.CommandPath())
}

// takes checks a command's arguments, and makes any failure a usage error.
func takes(checks ...cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := cobra.MatchAll(checks...)(cmd, args); err != nil {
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

// checkBuiltIns makes wrong usage of the commands that cobra adds exit like that of ours.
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
			cmd.Args, cmd.RunE = takes(noCommand), showHelp
			for _, shell := range cmd.Commands() {
				shell.Args = takes(cobra.NoArgs)
			}
		}
	}
}
