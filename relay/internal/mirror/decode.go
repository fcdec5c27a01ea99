package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"messrelay/mess"
	"messrelay/relay/internal/files"
	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// maxThreadBytes leaves room for the largest attachment inline, in base64.
const maxThreadBytes = 128 << 20

// source is a thread's files, in a tree or in an archive.
type source struct {
	parts, beside []sourceFile
	// stem is where the thread is likely to be in the store, or empty.
	stem mess.Ref
	// known is what these files held before, or zero.
	known held
	// history is set for files that were not just put there: only fresh requests get cards.
	history bool
	// unshared is set for a folder that no repository joins to other relays.
	unshared bool
	// maxAttachment is the size past which the files only describe an attachment, or zero.
	maxAttachment int64
}

type sourceFile struct {
	name string
	size int64
	// version may be empty.
	version store.Version
	open    func() (io.ReadCloser, error)
}

// decode reads a thread, and puts the bytes of its attachments in the store.
func decode(ctx context.Context, l *ledger.Ledger, from source, kin []store.Record) (mess.Decoded, error) {
	parts, err := readParts(from.parts)
	if err != nil {
		return mess.Decoded{}, err
	}
	erased, err := erasedFiles(l, from, parts, kin)
	if err != nil {
		return mess.Decoded{}, err
	}
	var failed error
	decoded, err := mess.DecodeThread(parts, mess.DecodeOptions{Now: l.Now(), Zone: l.Config.Zone, Beside: func(name string) (mess.Attachment, bool) {
		i := slices.IndexFunc(from.beside, func(f sourceFile) bool { return f.name == name })
		if i < 0 || failed != nil {
			return mess.Attachment{}, false
		}
		if erased[name] {
			return mess.Attachment{}, false
		}
		if file, ok := alreadyStored(ctx, l, from.beside[i], kin); ok {
			return file, true
		}
		if from.beside[i].size > l.Config.Limits.Attachment {
			l.Log.Warn("a file beside a thread is only described", "file", name, "problem", files.TooBig(l.Tenant))
			return mess.Attachment{}, false
		}
		var file mess.Attachment
		file, failed = saveFile(ctx, l, from.beside[i])
		return file, failed == nil
	}})
	if err != nil {
		return decoded, err
	}
	for _, inline := range decoded.Inline {
		if failed == nil && !erased[inline.SHA256] && l.Store.RenewBlob(ctx, l.Name, inline.SHA256) != nil {
			if _, err := files.Save(ctx, l.Tenant, inline.Name, bytes.NewReader(inline.Data)); err != nil {
				failed = fmt.Errorf("%s: %s: %w", parts[0].Name, inline.Name, err)
			}
		}
	}
	return decoded, failed
}

func readParts(sources []sourceFile) ([]mess.ThreadFile, error) {
	var parts []mess.ThreadFile
	room := int64(maxThreadBytes)
	for _, f := range sources {
		if room -= f.size; room < 0 || f.size < 0 {
			return nil, mess.Refuse(mess.OverLimit, "%s: a thread's text may be at most %s; put its attachments beside it", f.name, files.Size(maxThreadBytes))
		}
		content, err := f.open()
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(content)
		if err = errors.Join(err, content.Close()); err != nil {
			return nil, err
		}
		parts = append(parts, mess.ThreadFile{Name: f.name, Data: data})
	}
	return parts, nil
}

func saveFile(ctx context.Context, l *ledger.Ledger, f sourceFile) (mess.Attachment, error) {
	content, err := f.open()
	if err != nil {
		return mess.Attachment{}, err
	}
	defer func() { _ = content.Close() }()
	file, err := files.Save(ctx, l.Tenant, f.name, content)
	if errors.Is(err, files.ErrStorageFull) {
		err = fmt.Errorf("%s: %w", f.name, err)
	}
	return file, err
}

// alreadyStored spares downloading a thread's attachments each time that it changes.
func alreadyStored(ctx context.Context, l *ledger.Ledger, f sourceFile, kin []store.Record) (mess.Attachment, bool) {
	for _, r := range kin {
		for _, a := range r.Thread.Attachments {
			if f.version != "" && a.Size == f.size && blobVersion(ctx, l, a) == f.version {
				return a, true
			}
		}
	}
	return mess.Attachment{}, false
}

// blobVersion is empty if the store cannot give the attachment's bytes.
func blobVersion(ctx context.Context, l *ledger.Ledger, a mess.Attachment) store.Version {
	blob, err := l.Store.OpenBlob(ctx, l.Name, a.SHA256)
	if err != nil {
		return ""
	}
	defer func() { _ = blob.Close() }()
	version, _ := store.ReadVersion(blob, a.Size)
	return version
}

func hasBlob(ctx context.Context, l *ledger.Ledger, sha256 string) bool {
	blob, err := l.Store.OpenBlob(ctx, l.Name, sha256)
	return err == nil && blob.Close() == nil
}
