package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"messrelay/internal/plaintext"
	"messrelay/internal/terminal"
	"messrelay/mess"
	"messrelay/relay/ops"
)

// duration is a flag that takes a duration as the protocol does, or seconds.
type duration time.Duration

func (d *duration) Set(text string) error {
	value, err := mess.ParseDuration(text)
	if err != nil {
		value, err = time.ParseDuration(text + "s")
	}
	if err != nil || value < 0 {
		return errors.New("write a duration such as 90s, 10m or 1h30m")
	}
	*d = duration(value)
	return nil
}

func (d *duration) String() string {
	if *d == 0 {
		return "" // The help then shows no default.
	}
	return time.Duration(*d).String()
}

func (*duration) Type() string { return "duration" }

// saveFlag is --save.
type saveFlag struct{ dir string }

func (s *saveFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.dir, "save", "", "save photos and files in this `folder`, replacing none")
	_ = cmd.MarkFlagDirname("save") // It fails only for a flag that does not exist.
}

func (s *saveFlag) check() error {
	if s.dir == "" {
		return nil
	}
	if err := os.MkdirAll(s.dir, 0o750); err != nil {
		return fmt.Errorf("--save needs a folder that you may write to: %w", err)
	}
	return nil
}

// files saves a request's files. Print the result before returning its error.
func (s *saveFlag) files(ctx context.Context, from ops.Conn, request terminal.Request) error {
	if s.dir == "" {
		return nil
	}
	if err := terminal.Save(ctx, from, request, s.dir); err != nil {
		return reported{err}
	}
	return nil
}

// personName is --as.
type personName string

func (n *personName) Set(text string) error {
	if text = strings.TrimSpace(text); text != "" && !plaintext.IsName(text) {
		return errors.New(plaintext.NameRule)
	}
	*n = personName(text)
	return nil
}

func (n *personName) String() string { return string(*n) }

func (*personName) Type() string { return "name" }

func addPriorityFlag(cmd *cobra.Command, priority *string) {
	cmd.Flags().StringVarP(priority, "priority", "p", string(mess.Normal), "the `level`: background, normal, elevated or urgent")
	completeFlag(cmd, "priority", "background", "normal", "elevated", "urgent")
}

func completeFlag(cmd *cobra.Command, name string, values ...string) {
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}
