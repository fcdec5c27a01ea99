package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"messrelay/internal/backup"
	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/relay/vault"
	"messrelay/store"
)

func restoreCommand() *cobra.Command {
	var check bool
	var how backup.Options
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill the store from a backup",
		Long: `Check a backup, attachments included, and load it into the store that the config
names, whole or not at all. That may be another kind of store than the one that it
was made of, so this is also how to move to PostgreSQL and back. If it holds
secrets, their key must be here first: in MESS_SECRET_KEY, or MESS_DIR/relay/secret.key.`,
		Example: `  mess-relay restore --check monday.backup
  MESS_STORE=postgres://mess@db.example.org/mess mess-relay restore monday.backup`,
		Args: takes(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			contents, err := backup.Check(fromStart(file))
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			outcome := "Checked"
			if !check {
				outcome, err = "Restored", launch.Restore(cmd.Context(), environment(cmd), fromStart(file), contents.Key, how)
			}
			if errors.Is(err, store.ErrNotEmpty) {
				return fmt.Errorf("%w; back it up, and add --replace to lose all that it holds", err)
			} else if err != nil {
				return err
			}
			return printResult(cmd, contents, func(out *terminal.Screen) {
				out.Linef("%s the backup of %s: %s.", outcome, contents.Made.Local().Format(time.DateTime), contents)
				if how.ForgetKey && !check {
					out.Linef("Its secrets were given up: %s. `%s` and `%s` show what must be entered again.",
						vault.Holds, terminal.Command("doctor"), terminal.Command("tenant", "list"))
				} else {
					showKey(out, contents)
				}
			})
		},
	}
	cmd.Flags().BoolVar(&check, "check", false, "only check the file")
	cmd.Flags().BoolVar(&how.Replace, "replace", false, "replace all that the store holds")
	cmd.Flags().BoolVar(&how.ForgetKey, "forget-key", false, "restore without the key to its secrets, which must then be entered again")
	return withJSON(cmd)
}
