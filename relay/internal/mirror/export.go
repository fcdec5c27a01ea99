package mirror

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"

	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

const exportPage = 200

// ExportFile writes a thread as one file, with its attachments inline.
func ExportFile(ctx context.Context, l *planner.Planner, r store.Record, to io.Writer) error {
	encoded, err := new(encoder).encode(ctx, l, r, r.Thread.Ref, mess.EncodeOptions{V1: true})
	if err == nil {
		_, err = to.Write(encoded.Parts[0].Data)
	}
	return err
}

// ExportZip writes a zip that holds a thread's directory.
func ExportZip(ctx context.Context, l *planner.Planner, r store.Record, to io.Writer) error {
	archive := zip.NewWriter(to)
	if err := addThread(ctx, l, archive, r, string(r.Thread.Ref)); err != nil {
		return err
	}
	return archive.Close()
}

// ExportAll writes a zip of every thread, laid out as in a mirror.
func ExportAll(ctx context.Context, l *planner.Planner, to io.Writer) error {
	archive := zip.NewWriter(to)
	if err := AddThreads(ctx, l, archive); err != nil {
		return err
	}
	return archive.Close()
}

// AddThreads is ExportAll into a zip that holds more.
func AddThreads(ctx context.Context, l *planner.Planner, archive *zip.Writer) error {
	for cursor := ""; ; {
		records, next, err := l.Store.List(ctx, l.Name, store.Query{Cursor: cursor, Limit: exportPage})
		if err != nil {
			return err
		}
		for _, r := range records {
			if err := addThread(ctx, l, archive, r, r.Thread.Dir()); err != nil {
				return err
			}
		}
		if cursor = next; cursor == "" {
			return nil
		}
	}
}

func addThread(ctx context.Context, l *planner.Planner, archive *zip.Writer, r store.Record, dir string) error {
	encoded, err := new(encoder).encode(ctx, l, r, r.Thread.Ref, mess.EncodeOptions{})
	if err != nil {
		return err
	}
	// Nothing is compressed, so that no export can look like a zip bomb.
	add := func(name string, content io.Reader) error {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: dir + "/" + name, Method: zip.Store, Modified: r.Thread.Updated})
		if err == nil {
			_, err = io.Copy(w, content)
		}
		return err
	}
	for _, part := range encoded.Parts {
		if err := add(part.Name, bytes.NewReader(part.Data)); err != nil {
			return err
		}
	}
	for _, a := range encoded.Beside {
		blob, err := l.Store.OpenBlob(ctx, l.Name, a.SHA256)
		if err == nil {
			err = errors.Join(add(a.Name, blob), blob.Close())
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}
