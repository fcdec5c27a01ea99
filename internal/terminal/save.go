package terminal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"messrelay/internal/plaintext"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// Save downloads a request's files into a folder and notes where each went. It
// replaces no file, and one that fails does not stop the others.
func Save(ctx context.Context, from ops.Conn, r Request, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var failures []error
	for i, file := range r.Files {
		name, err := download(ctx, from, root, requests.File{Ref: string(r.Ref), Name: file.Name})
		if err != nil {
			failures = append(failures, fmt.Errorf("%s was not saved: %w", file.Name, err))
			continue
		}
		r.Files[i].Path = filepath.Join(dir, name)
	}
	return errors.Join(failures...)
}

func download(ctx context.Context, from ops.Conn, root *os.Root, wanted requests.File) (string, error) {
	content, err := ops.Open.Call(ctx, from, wanted)
	if err != nil {
		return "", err
	}
	defer content.Close()
	file, name, err := create(root, wanted.Name)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, root.Remove(name))
	}
	return name, nil
}

func create(root *os.Root, wanted string) (*os.File, string, error) {
	// Files that other tools attached may have any name.
	name := strings.TrimLeft(plaintext.FileName(wanted, "-"), ".-")
	if !filepath.IsLocal(name) {
		name = "file" + name
	}
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	for n := 2; ; n++ {
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if !errors.Is(err, fs.ErrExist) {
			return file, name, err
		}
		name = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
}
