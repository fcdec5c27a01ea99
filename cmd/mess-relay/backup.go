package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"messrelay/internal/api"
	"messrelay/internal/backup"
	"messrelay/internal/launch"
	"messrelay/internal/terminal"
)

func backupCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "backup FILE",
		Short: "Write all that the store holds to one file",
		Long: `Write every tenant's threads, attachments and tokens to a new file, while the
daemon goes on serving. The file is read back and checked before it gets its name,
and only you can read it. It holds neither the config file nor the key to the
secrets in the store.`,
		Example: "  mess-relay backup monday.backup",
		Args:    takes(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			contents, err := writeBackup(args[0], func(w io.Writer) error {
				return launch.UseStorage(cmd.Context(), environment(cmd), func(s api.Storage) error { return s.Backup(cmd.Context(), w) })
			})
			if err != nil {
				return err
			}
			return printResult(cmd, contents, func(out *terminal.Screen) {
				out.Linef("Wrote %s: %s.", args[0], contents)
				showKey(out, contents)
			})
		},
	})
}

func showKey(out *terminal.Screen, c backup.Contents) {
	if c.Key != "" {
		out.Linef("Its secrets need the key %s, which is not in it. Keep that apart, and give it to every daemon on this store: "+
			"it is MESS_SECRET_KEY or secret_key if you set one, and otherwise MESS_DIR/relay/secret.key.", c.Key)
	}
}

func writeBackup(name string, write func(io.Writer) error) (none backup.Contents, _ error) {
	if _, err := os.Lstat(name); err == nil {
		return none, fmt.Errorf("%s exists; give a new name, or remove it first", name)
	}
	draft, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".*.unfinished")
	if err != nil {
		return none, fmt.Errorf("cannot write %s: %w", name, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if err := write(draft); err != nil {
		return none, err
	}
	contents, err := backup.Check(fromStart(draft))
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return none, err
	}
	return contents, os.Rename(draft.Name(), name)
}
