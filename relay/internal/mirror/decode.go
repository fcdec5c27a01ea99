package mirror

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"messrelay/mess"
	"messrelay/relay/internal/files"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// maxThreadBytes leaves room for the largest attachment inline, in base64.
const maxThreadBytes = 128 << 20

// source is a thread's files, in a tree or in an archive.
type source struct {
	parts, beside []sourceFile
	// stem is where the thread is likely to be in the store, or empty.
	stem mess.Ref
	// known is what these files contained before, or zero.
	known entryState
	// preexisting is set for an import or a first read, in which only recent requests get cards.
	preexisting bool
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
func decode(ctx context.Context, l *planner.Planner, from source, sameStem []store.Record) (mess.Decoded, error) {
	parts, err := readParts(from.parts)
	if err != nil {
		return mess.Decoded{}, err
	}
	erased, err := erasedFiles(l, from, parts, sameStem)
	if err != nil {
		return mess.Decoded{}, err
	}
	decoded, err := decodeParts(l, parts, from.beside, func(f sourceFile) (mess.Attachment, error) {
		if erased[f.name] {
			return mess.Attachment{}, nil
		}
		if file, ok := alreadyStored(ctx, l, f, sameStem); ok {
			return file, nil
		}
		if f.size > l.Config.Limits.Attachment {
			l.Log.Warn("a file beside a thread is only described", "file", f.name, "problem", files.TooBig(l.Tenant))
			return mess.Attachment{}, nil
		}
		return saveFile(ctx, l, f)
	})
	if err != nil {
		return decoded, err
	}
	for _, inline := range decoded.Inline {
		if erased[inline.SHA256] || l.Store.RenewBlob(ctx, l.Name, inline.SHA256) == nil && hasBlob(ctx, l, inline.SHA256) {
			continue
		}
		if _, err := files.Save(ctx, l.Tenant, inline.Name, bytes.NewReader(inline.Data)); err != nil {
			return decoded, fmt.Errorf("%s: %s: %w", parts[0].Name, inline.Name, err)
		}
	}
	return decoded, nil
}

// decodeParts calls attach for each of the files beside a thread that the thread names.
// An attachment without a hash leaves the file out.
func decodeParts(l *planner.Planner, parts []mess.ThreadFile, beside []sourceFile, attach func(sourceFile) (mess.Attachment, error)) (mess.Decoded, error) {
	var failed error
	decoded, err := mess.DecodeThread(parts, mess.DecodeOptions{Now: l.Now(), Zone: l.Config.Zone, Beside: func(name string) (file mess.Attachment, ok bool) {
		if i := slices.IndexFunc(beside, func(f sourceFile) bool { return f.name == name }); i >= 0 && failed == nil {
			file, failed = attach(beside[i])
		}
		return file, failed == nil && file.SHA256 != ""
	}})
	if err == nil && decoded.Thread.IsPrompt() {
		err = mess.Refuse(mess.Forbidden, "%s: its ref is a prompt's, which no file can make or answer; remove the file", parts[0].Name)
	}
	return decoded, cmp.Or(err, failed)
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

func saveFile(ctx context.Context, l *planner.Planner, f sourceFile) (mess.Attachment, error) {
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
func alreadyStored(ctx context.Context, l *planner.Planner, f sourceFile, sameStem []store.Record) (mess.Attachment, bool) {
	for _, r := range sameStem {
		for _, a := range r.Thread.Attachments {
			if f.version != "" && a.Size == f.size && blobVersion(ctx, l, a) == f.version {
				return a, true
			}
		}
	}
	return mess.Attachment{}, false
}

// blobVersion is empty if the store cannot give the attachment's bytes.
func blobVersion(ctx context.Context, l *planner.Planner, a mess.Attachment) store.Version {
	blob, err := l.Store.OpenBlob(ctx, l.Name, a.SHA256)
	if err != nil {
		return ""
	}
	defer func() { _ = blob.Close() }()
	version, _ := store.ReadVersion(blob, a.Size)
	return version
}

func hasBlob(ctx context.Context, l *planner.Planner, sha256 string) bool {
	blob, err := l.Store.OpenBlob(ctx, l.Name, sha256)
	return err == nil && blob.Close() == nil
}
