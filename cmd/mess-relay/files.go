package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"messrelay/internal/plaintext"
	"messrelay/mess"
)

// openFile opens a file that the user has named.
func openFile(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder: name a file in it", path)
	}
	return os.Open(path)
}

func inlineFile(path string) (mess.Value, error) {
	file, err := openFile(path)
	if err != nil {
		return mess.Value{}, err
	}
	defer file.Close()
	return mess.FileEntry(filepath.Base(path), file)
}

// readInput reads a file's text, or stdin for "-".
func readInput(cmd *cobra.Command, path string) (string, error) {
	if path == "-" {
		return readText(cmd.Context(), cmd.InOrStdin())
	}
	file, err := openFile(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readText(cmd.Context(), file)
}

// readText reads to the end, unless Ctrl-C comes first.
func readText(ctx context.Context, from io.Reader) (string, error) {
	var data []byte
	read := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(plaintext.NewReader(from), mess.MaxBytes+1))
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", exitInterrupted
	case err := <-read:
		if len(data) > mess.MaxBytes {
			return "", mess.Refuse(mess.OverLimit, "the text is over the limit of %d MiB: send less", mess.MaxBytes>>20)
		}
		if errors.Is(err, plaintext.ErrNotText) {
			return "", mess.Refuse(mess.Invalid, "the input cannot be read: %v", err)
		}
		return string(data), err
	}
}

// newSpool makes a private file for a zip on its way.
func newSpool() (spool *os.File, discard func(), err error) {
	spool, err = os.CreateTemp("", "mess-relay-*.zip")
	return spool, func() { _, _ = spool.Close(), os.Remove(spool.Name()) }, err
}

func fromStart(file *os.File) io.Reader { return io.NewSectionReader(file, 0, math.MaxInt64) }
