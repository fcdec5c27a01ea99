package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"messrelay/config"
	"messrelay/internal/plaintext"
	"messrelay/internal/setup"
	"messrelay/internal/terminal"
	"messrelay/mess"
)

func initCommand() *cobra.Command {
	var noTest bool
	var pingFrom string
	timeout := duration(5 * time.Minute)
	cmd := &cobra.Command{
		Use: "init",
		Long: `Set up a bot or a repository: check its tokens, pick a channel and whom to ping,
write the config, post a test card, and say how to connect your agent. What
the config file already holds is kept.

On a terminal it asks for what is missing. Without one, give flags or the MESS_*
variables. A token file may be "-", for the next line of stdin.

Exit codes: 0 done, 1 error, 2 wrong usage, 4 the test card got no click.`,
		Example: `  mess-relay init
  mess-relay init discord --discord-token-file token.txt --discord-channel chores --discord-ping here
  gh auth token | mess-relay init --github-token-file - --github-repo ana/mess-exchange`,
		Args: takes(cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, chosen []string) error {
			opts, err := initOptions(cmd)
			if err != nil {
				return err
			}
			if opts.PingFrom, err = mess.ParsePriority(pingFrom); err != nil {
				return usageError(cmd, err)
			}
			if opts.Chosen = chosen; !noTest {
				opts.TestFor = time.Duration(timeout)
			}
			result, err := setup.Run(cmd.Context(), opts)
			switch {
			case errors.Is(err, setup.ErrMissing):
				return usageError(cmd, err)
			case err != nil && cmd.Context().Err() != nil:
				return exitInterrupted
			case err != nil:
				return err
			}
			if err := printResult(cmd, result, setup.PrintNextStep); err != nil || result.Test != setup.Unanswered {
				return err
			}
			return exitTimedOut
		},
	}
	flags := cmd.Flags()
	var titles []string
	for _, s := range setup.Services() {
		cmd.Use += " [" + s.Name + "]"
		cmd.ValidArgs, titles = append(cmd.ValidArgs, s.Name), append(titles, s.Title)
		for _, token := range s.Tokens {
			flags.String(token.Flag, "", "read the "+token.Label+" from this `file` (default "+token.Variable+")")
		}
		if s.Chat {
			flags.String(s.Place.Flag, "", "post in this `channel`: its name, ID or link")
			flags.StringSlice(s.Name+"-ping", nil, "`whom` to ping: a name, user:ID, role:ID, here or nobody")
		} else {
			flags.String(s.Place.Flag, "", "keep threads in this `repository`: owner/name or its address")
		}
	}
	cmd.Short = "Set up " + config.Either(titles)
	flags.StringVar(&pingFrom, "ping-from", string(mess.Normal), "the lowest `priority` that pings")
	flags.BoolVar(&noTest, "no-test", false, "post no test card")
	flags.Var(&timeout, "timeout", "how long to wait for the click on the test card")
	return withJSON(cmd)
}

func initOptions(cmd *cobra.Command) (setup.Options, error) {
	opts := setup.Options{Env: environment(cmd), Screen: progress(cmd), Given: map[string]string{}, Ping: map[string][]string{}}
	if !wantsJSON(cmd) {
		opts.Keyboard = terminal.NewKeyboard(cmd.InOrStdin(), opts.Screen)
	}
	stdin := bufio.NewReader(cmd.InOrStdin())
	for _, s := range setup.Services() {
		opts.Given[s.Place.Variable] = cmd.Flag(s.Place.Flag).Value.String()
		opts.Ping[s.Name], _ = cmd.Flags().GetStringSlice(s.Name + "-ping") // Only a chat has the flag.
		for _, token := range s.Tokens {
			path := cmd.Flag(token.Flag).Value.String()
			// On a terminal, stdin is better read by the prompt that hides it.
			if path == "" || path == "-" && opts.Keyboard != nil {
				continue
			}
			text, err := readToken(path, stdin)
			if err != nil {
				return opts, fmt.Errorf("--%s: %w; give the path of a file that holds the token, or - for stdin", token.Flag, err)
			}
			opts.Given[token.Variable] = text
		}
	}
	return opts, nil
}

func readToken(path string, stdin *bufio.Reader) (string, error) {
	var data []byte
	var err error
	if path == "-" {
		data, err = stdin.ReadBytes('\n')
	} else {
		data, err = os.ReadFile(path)
	}
	if failed, ok := errors.AsType[*os.PathError](err); ok {
		return "", failed.Err // The path is left out: it may be the token itself.
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	text := strings.TrimSpace(plaintext.Decode(data))
	if text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}
