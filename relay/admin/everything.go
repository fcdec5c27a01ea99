package admin

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"io"

	"messrelay/relay/internal/call"
	"messrelay/relay/internal/journal"
	"messrelay/relay/internal/mirror"
	"messrelay/store"
)

// ExportTenant returns a zip of all that the tenant has, but for its secrets and its prompts,
// which may hold some. Its requests are laid out as in a mirror, so Import takes them.
func (s Service) ExportTenant(ctx context.Context, _ struct{}) (io.ReadCloser, error) {
	settings, err := s.Settings(ctx, struct{}{})
	if err != nil {
		return nil, err
	}
	tokens, err := s.Tokens(ctx, struct{}{})
	if err != nil {
		return nil, err
	}
	executors, err := s.Executors(ctx, struct{}{})
	if err != nil {
		return nil, err
	}
	return stream(func(to io.Writer) error {
		e := &export{Service: s, Writer: zip.NewWriter(to), blobs: map[string]bool{}}
		e.addJSON("settings.json", settings)
		e.addJSON("tokens.json", tokens)
		e.addJSON("executors.json", executors)
		e.addLines("journal.jsonl", func(add func(any) error) error { return e.eachEntry(ctx, add) })
		e.addLines("notes.jsonl", func(add func(any) error) error { return e.eachThread(ctx, store.Note, add) })
		e.addLines("mail.jsonl", func(add func(any) error) error { return e.eachThread(ctx, store.Mail, add) })
		for hash := range e.blobs {
			e.add("attachments/"+hash, func(to io.Writer) error { return e.copyBlob(ctx, hash, to) })
		}
		if e.err == nil {
			e.err = mirror.AddThreads(ctx, s.Planner, e.Writer)
		}
		if e.err != nil {
			return e.err // Without its end, no program takes the zip for whole.
		}
		return e.Close()
	})
}

// export is a zip on its way out. After an error it adds nothing more.
type export struct {
	Service
	*zip.Writer
	// blobs are the attachments of notes and mail.
	blobs map[string]bool
	err   error
}

func (e *export) add(name string, write func(io.Writer) error) {
	if e.err != nil {
		return
	}
	// Nothing is compressed, so that Import does not take the zip for a bomb.
	to, err := e.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store, Modified: e.Now()})
	if e.err = err; err == nil {
		e.err = write(to)
	}
}

func (e *export) addJSON(name string, value any) {
	e.add(name, func(to io.Writer) error { return json.NewEncoder(to).Encode(value) })
}

// addLines adds a file with a line of JSON for each value.
func (e *export) addLines(name string, values func(add func(any) error) error) {
	e.add(name, func(to io.Writer) error { return values(json.NewEncoder(to).Encode) })
}

func (e *export) eachEntry(ctx context.Context, add func(any) error) error {
	for q := (journal.Query{Limit: 10_000}); ; {
		page, err := e.Journal.Read(ctx, e.Name, q)
		for _, entry := range page.Entries {
			err = errors.Join(err, add(entry))
		}
		if q.Cursor = page.Next; err != nil || q.Cursor == "" {
			return err
		}
	}
}

func (e *export) eachThread(ctx context.Context, kind store.Kind, add func(any) error) error {
	for q := (store.Query{Kind: kind, Limit: call.LargestPage}); ; {
		records, next, err := e.Store.List(ctx, e.Name, q)
		for _, r := range records {
			err = errors.Join(err, add(r.Thread))
			for _, a := range r.Thread.Attachments {
				e.blobs[a.SHA256] = true
			}
		}
		if q.Cursor = next; err != nil || next == "" {
			return err
		}
	}
}

func (e *export) copyBlob(ctx context.Context, hash string, to io.Writer) error {
	blob, err := e.Store.OpenBlob(ctx, e.Name, hash)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer blob.Close()
	_, err = io.Copy(to, blob)
	return err
}
