package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/plaintext"
	"messrelay/internal/terminal"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

// exporting is one run of the command, and then its result.
type exporting struct {
	Path    string `json:"path"`
	Threads int    `json:"threads"`
	force   bool
}

func exportCommand() *cobra.Command {
	var e exporting
	cmd := &cobra.Command{
		Use:   "export [REF]",
		Short: "Write one thread or all to a thread file, a folder or a zip",
		Long: `Write a thread, or without REF every thread, as MESSE-AF. The ending of --output
picks the form: .zip, .yaml for one file with its attachments inline, and anything
else for a folder. Without --output, one thread is printed.`,
		Example: `  mess-relay export last
  mess-relay export 2026-01-31-001 -o door.messe-af.zip
  mess-relay export -o all-threads
  mess-relay export -o all-threads.zip --json`,
		Args:              takes(cobra.MaximumNArgs(1)),
		ValidArgsFunction: completeRefs(""),
		RunE:              asOwner(e.run),
	}
	cmd.Flags().StringVarP(&e.Path, "output", "o", "", "the file, zip or folder to write, by its `path`")
	cmd.Flags().BoolVar(&e.force, "force", false, "replace files that are there")
	return withJSON(cmd)
}

func (e *exporting) run(cmd *cobra.Command, exchange *launch.Exchange, args []string) (err error) {
	ending := strings.ToLower(filepath.Ext(e.Path))
	wanted := admin.Export{OneFile: e.Path == "" || ending == ".yaml" || ending == ".yml" || ending == ".messe-af"}
	switch {
	case len(args) == 0 && wanted.OneFile:
		return usageError(cmd, errors.New("name one thread, or give --output a folder or a zip for all"))
	case e.Path == "" && wantsJSON(cmd):
		return usageError(cmd, errors.New("--json says what was written, so it needs --output"))
	}
	if len(args) > 0 {
		if wanted.Ref, err = orNewest(cmd.Context(), exchange, args[0]); err != nil {
			return err
		}
	}
	content, err := ops.Export.Call(cmd.Context(), exchange, wanted)
	if err != nil {
		return err
	}
	defer content.Close()
	switch {
	case e.Path == "":
		_, err = io.Copy(cmd.OutOrStdout(), content)
		return err
	case wanted.OneFile:
		e.Threads, err = 1, e.saveFile(content)
	default:
		err = e.saveZip(content, ending != ".zip")
	}
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w; choose another --output, or add --force", err)
	}
	if err != nil {
		return err
	}
	return printResult(cmd, e, func(out *terminal.Screen) {
		out.Linef("Wrote %s to %s.", plaintext.Count(e.Threads, "thread"), e.Path)
	})
}

// saveZip touches the output only once the whole zip has arrived.
func (e *exporting) saveZip(content io.Reader, unpack bool) error {
	spool, discard, err := newSpool()
	if err != nil {
		return err
	}
	defer discard()
	size, err := io.Copy(spool, content)
	if err != nil {
		return fmt.Errorf("the export was cut short, so nothing was written: %w", err)
	}
	archive, err := zip.NewReader(spool, size)
	if err != nil {
		return err
	}
	for _, f := range archive.File {
		if name := path.Base(f.Name); mess.IsThreadFile(name) && mess.FirstPart(name) == name {
			e.Threads++
		}
	}
	if !unpack {
		return e.saveFile(fromStart(spool))
	}
	root, err := makeRoot(e.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, f := range archive.File {
		if err := e.saveMember(root, f); err != nil {
			return fmt.Errorf("in %s: %w", e.Path, err)
		}
	}
	return nil
}

// saveMember skips a file that is there already with the same bytes.
func (e *exporting) saveMember(root *os.Root, f *zip.File) error {
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	if there, err := root.ReadFile(f.Name); err == nil && bytes.Equal(there, data) {
		return nil
	}
	if err := root.MkdirAll(path.Dir(f.Name), 0o700); err != nil {
		return err
	}
	return e.saveIn(root, f.Name, bytes.NewReader(data))
}

func (e *exporting) saveFile(content io.Reader) error {
	root, err := makeRoot(filepath.Dir(e.Path))
	if err != nil {
		return err
	}
	defer root.Close()
	return e.saveIn(root, filepath.Base(e.Path), content)
}

// saveIn gives a file its name only when it is whole.
func (e *exporting) saveIn(root *os.Root, name string, content io.Reader) error {
	if _, err := root.Lstat(name); err == nil && !e.force {
		return fmt.Errorf("%s: %w", name, fs.ErrExist)
	}
	draft := path.Join(path.Dir(name), fmt.Sprintf(".export-%d.tmp", os.Getpid()))
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(draft) }()
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	return root.Rename(draft, name)
}

func makeRoot(dir string) (*os.Root, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}
