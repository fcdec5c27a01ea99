package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"

	"messrelay/config"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/secret"
)

// tokenFile returns a token's path as the config file writes it.
func (d *draft) tokenFile(name string, token secret.Text) string {
	path := filepath.Join(config.RelayDir(d.before.Dir), name+".token")
	d.tokens[path] = token
	if relative, err := filepath.Rel(filepath.Dir(d.before.File), path); err == nil && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return path
}

// save writes the config and its tokens, unless the result would not load.
func (d *draft) save() (err error) {
	if err := rundir.In(d.before.Dir).Make(); err != nil {
		return err
	}
	for path, token := range d.tokens {
		old, readErr := os.ReadFile(path)
		if err := writeFile(path, []byte(token.Reveal()+"\n"), 0o600); err != nil {
			return err
		}
		defer func() { // A failure puts the token back as it was.
			if err != nil && readErr != nil {
				err = errors.Join(err, os.Remove(path))
			} else if err != nil {
				err = errors.Join(err, writeFile(path, old, 0o600))
			}
		}()
	}
	text, err := d.doc.bytes()
	if err != nil {
		return err
	}
	if err := d.try(text); err != nil {
		return err
	}
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(d.before.File); err == nil {
		mode = info.Mode().Perm()
	}
	return writeFile(d.before.File, text, mode)
}

// try loads a text from beside the config file, where its paths mean the same.
func (d *draft) try(text []byte) error {
	trial := d.before.File + ".draft"
	if err := writeFile(trial, text, 0o600); err != nil {
		return err
	}
	defer os.Remove(trial)
	_, _, err := load(d.env.With("MESS_CONFIG", trial))
	if err != nil {
		return fmt.Errorf("nothing was changed, as the config would then be wrong:\n%w", err)
	}
	return nil
}

// writeFile replaces a file in one step, since a daemon may be reading it.
func writeFile(path string, data []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	target, _ := filepath.EvalSymlinks(path) // It is empty for a new file.
	return atomicwriter.WriteFile(cmp.Or(target, path), data, mode)
}
