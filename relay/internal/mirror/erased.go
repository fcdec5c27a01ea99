package mirror

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// erasedFiles finds the attachments in a thread's files that belong to erased
// messages, by name and by hash. It stores none of their bytes.
func erasedFiles(l *planner.Planner, from source, parts []mess.ThreadFile, ours []store.Record) (map[string]bool, error) {
	if !slices.ContainsFunc(ours, func(r store.Record) bool { return r.Thread.Erasures() > 0 }) {
		return nil, nil
	}
	hashes := map[string]string{}
	decoded, err := decodeParts(l, parts, from.beside, func(f sourceFile) (_ mess.Attachment, err error) {
		hashes[f.name], err = hashOf(f)
		return mess.Attachment{SHA256: hashes[f.name]}, err
	})
	if err != nil {
		return nil, err
	}
	theirs, erased := decoded.Thread, map[string]bool{}
	for _, r := range ours {
		if !r.Thread.SameAs(theirs) && !reworded(r.Thread, theirs) {
			continue
		}
		theirs.Messages = slices.Concat(r.Thread.Messages[:1], theirs.Messages[1:])
		kept := mess.Merge(r.Thread, theirs).Thread.Attachments
		lost := func(hash string) bool {
			return !slices.ContainsFunc(kept, func(a mess.Attachment) bool { return a.SHA256 == hash })
		}
		for name, hash := range hashes {
			erased[name] = lost(hash)
		}
		for _, a := range theirs.Attachments {
			erased[a.SHA256] = lost(a.SHA256)
		}
	}
	return erased, nil
}

func hashOf(f sourceFile) (string, error) {
	content, err := f.open()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), errors.Join(err, content.Close())
}

// isConflictCopy recognises the copies of a thread's text that sync tools and editors leave beside it.
func isConflictCopy(f store.File) bool {
	return !isPart(f) && strings.Contains(strings.ToLower(path.Base(f.Path)), ".messe-af")
}

// leftovers names the files of an entry that hold what has been erased, other than its parts.
func (w *worker) leftovers(ctx context.Context, r store.Record, e *entry) (names []string, _ error) {
	if r.Thread.Erasures() == 0 {
		return nil, nil
	}
	from, erased := w.sourceOf(ctx, e), map[string]bool(nil)
	unlisted := func(f sourceFile) bool { _, listed := r.Thread.Attachment(f.name); return !listed }
	if len(from.parts) > 0 && slices.ContainsFunc(from.beside, unlisted) {
		parts, err := readParts(from.parts)
		if err == nil {
			erased, err = erasedFiles(w.Planner, from, parts, []store.Record{r})
		}
		if err != nil {
			return nil, err
		}
	}
	for _, f := range e.files {
		name := path.Base(f.Path)
		if _, listed := r.Thread.Attachment(name); !listed && (erased[name] || isConflictCopy(f)) {
			names = append(names, strings.TrimPrefix(f.Path, e.path+"/"))
		}
	}
	return names, nil
}
