package main

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func importCommand() *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "import PATH...",
		Short: "Take in threads from a thread file, a folder or a zip",
		Long: `Take in MESSE-AF threads. One that is here already gains the messages that it
lacks, so importing twice changes nothing. Only unclaimed requests under a day old
get cards. Links are not followed. A file that cannot be read is named, the others
go on, and the exit code is 1.`,
		Example: `  mess-relay import 2026-01-31-001.messe-af.yaml
  mess-relay import ~/old-exchange
  mess-relay import threads.zip --json`,
		Args: takes(cobra.MinimumNArgs(1)),
		RunE: asOwner(func(cmd *cobra.Command, exchange *launch.Exchange, paths []string) error {
			all := admin.Imported{Threads: []admin.ImportedThread{}, Problems: []string{}}
			for _, from := range paths {
				imported, err := importPath(cmd.Context(), exchange, from)
				if err != nil && len(paths) == 1 {
					return err
				}
				all.Threads, all.Problems = append(all.Threads, imported.Threads...), append(all.Problems, imported.Problems...)
				if err != nil {
					all.Problems = append(all.Problems, err.Error())
				}
			}
			if err := printResult(cmd, all, func(out *terminal.Screen) { showImported(out, all.Threads) }); err != nil {
				return err
			}
			for _, problem := range all.Problems {
				progress(cmd).Linef("mess-relay: %s", problem)
			}
			if len(all.Problems) > 0 {
				return reported{exitFailure}
			}
			return nil
		}),
	})
}

func showImported(out *terminal.Screen, threads []admin.ImportedThread) {
	counts := map[admin.ImportEffect]int{}
	for _, t := range threads {
		if counts[t.Effect]++; t.Effect != admin.Unchanged {
			out.Linef("%-6s  %s  %s", t.Effect, t.Ref, t.Status)
		}
	}
	out.Linef("%d added, %d merged, %d unchanged.", counts[admin.Added], counts[admin.Merged], counts[admin.Unchanged])
}

// importPath sends a zip or a lone file as it is, and packs anything else.
func importPath(ctx context.Context, to *launch.Exchange, from string) (admin.Imported, error) {
	info, err := os.Stat(from)
	if err != nil {
		return admin.Imported{}, fmt.Errorf("%w; name a thread file, a folder or a zip", err)
	}
	dir, name := from, info.Name()
	choose := func(string) bool { return true }
	switch {
	case info.IsDir():
	case mess.IsThreadFile(name) && strings.HasPrefix(mess.FirstPart(name), "000-"):
		// A numbered file is one part of the thread in its directory.
		dir, choose = filepath.Dir(from), func(other string) bool {
			return !strings.Contains(other, "/") && (mess.FirstPart(other) == mess.FirstPart(name) || strings.HasPrefix(other, "att-"))
		}
	default:
		file, err := os.Open(from)
		if err != nil {
			return admin.Imported{}, err
		}
		defer file.Close()
		return ops.Import.Call(ctx, to, requests.Upload{Name: name, Content: file})
	}

	spool, discard, err := newSpool()
	if err != nil {
		return admin.Imported{}, err
	}
	defer discard()
	unreadable, err := packThreads(spool, dir, choose)
	if err != nil {
		return admin.Imported{}, err
	}
	imported, err := ops.Import.Call(ctx, to, requests.Upload{Name: name, Content: fromStart(spool)})
	imported.Problems = append(imported.Problems, unreadable...)
	return imported, err
}

// packThreads zips the chosen files of each directory that holds a thread file.
func packThreads(to io.Writer, dir string, choose func(name string) bool) (unreadable []string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	archive := zip.NewWriter(to)
	var pack func(dir string)
	pack = func(dir string) {
		entries, err := fs.ReadDir(root.FS(), dir)
		if err != nil {
			unreadable = append(unreadable, err.Error())
		}
		isThread := func(e fs.DirEntry) bool { return mess.IsThreadFile(e.Name()) }
		holdsThread := slices.ContainsFunc(entries, isThread)
		holdsParts := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return isThread(e) && strings.HasPrefix(e.Name(), "000-") })
		for _, e := range entries {
			switch name := path.Join(dir, e.Name()); {
			case strings.HasPrefix(e.Name(), ".") || !choose(name):
			case e.IsDir():
				pack(name)
			case isThread(e) || holdsParts || holdsThread && strings.HasPrefix(e.Name(), "att-"):
				if err := packFile(archive, root, name, e.Type()); err != nil {
					unreadable = append(unreadable, err.Error())
				}
			}
		}
	}
	pack(".")
	return unreadable, archive.Close()
}

// packFile does not follow a link. It packs it empty, so that the daemon reports it.
func packFile(archive *zip.Writer, root *os.Root, name string, kind fs.FileMode) error {
	header := &zip.FileHeader{Name: name, Method: zip.Store}
	if !kind.IsRegular() {
		header.SetMode(fs.ModeSymlink)
		_, err := archive.CreateHeader(header)
		return err
	}
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	w, err := archive.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(w, file)
	}
	return errors.Join(err, file.Close())
}
