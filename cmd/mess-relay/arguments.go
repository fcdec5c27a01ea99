package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// noCommand refuses a first word that names no command. Cobra's own refusal
// cannot be told from other errors.
func noCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	root.SuggestionsMinimumDistance = 2
	if near := root.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q: did you mean %s", args[0], strings.Join(near, " or "))
	}
	return fmt.Errorf("unknown command %q", args[0])
}

// refFirst checks the arguments of a command that takes a ref, and perhaps text.
func refFirst(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return usageError(cmd, errors.New(`the ref is missing: give one that "list" shows, or "last"`))
	}
	return nil
}

// notBlank checks the first argument, which an unset variable in a script may leave empty.
func notBlank(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if strings.TrimSpace(args[0]) == "" {
			return fmt.Errorf("%s is empty", what)
		}
		return nil
	}
}

// textOf joins words, and reads stdin for a lone "-".
func textOf(cmd *cobra.Command, words []string) (string, error) {
	if len(words) != 1 || words[0] != "-" {
		return strings.Join(words, " "), nil
	}
	text, err := readText(cmd.Context(), cmd.InOrStdin())
	return strings.TrimRight(text, "\r\n"), err
}

// orNewest reads "last" as the newest request, whoever made it.
func orNewest(ctx context.Context, exchange ops.Conn, ref string) (string, error) {
	if !strings.EqualFold(ref, "last") {
		return ref, nil
	}
	page, err := ops.List.Call(ctx, exchange, requests.Query{Limit: 1})
	if err != nil {
		return "", err
	}
	if len(page.Threads) == 0 {
		return "", mess.Refuse(mess.NotFound, "there is no request yet")
	}
	return string(page.Threads[0].Thread.Ref), nil
}

// completeRefs offers the refs of a set, if a daemon happens to run.
func completeRefs(set store.Set) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (refs []cobra.Completion, _ cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		client, err := launch.Running(ctx, environment(cmd))
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer client.Close()
		page, _ := ops.List.Call(ctx, client, requests.Query{Set: set, Text: typed}) // A shell has no place for an error.
		for _, v := range page.Threads {
			if ref := plaintext.Line(string(v.Thread.Ref)); strings.HasPrefix(ref, typed) {
				refs = append(refs, cobra.CompletionWithDesc(ref, plaintext.Line(v.Thread.Intent)))
			}
		}
		return refs, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// firstOr returns an optional argument.
func firstOr(args []string, fallback string) string {
	if len(args) == 0 {
		return fallback
	}
	return args[0]
}
