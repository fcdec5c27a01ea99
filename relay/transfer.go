package relay

import (
	"context"
	"io"
	"path"

	"messrelay/mess"
	"messrelay/relay/internal/mirror"
)

// Imported says what an import did.
type Imported struct {
	Threads []ImportedThread `json:"threads"`
	// Problems name the files that were passed over, each with its cause.
	Problems []string `json:"problems"`
}

// ImportedThread is one thread of an import.
type ImportedThread struct {
	// Ref has a suffix if another thread had the one in the file.
	Ref    mess.Ref     `json:"ref"`
	Status mess.Status  `json:"status"`
	Effect ImportEffect `json:"effect"`
	File   string       `json:"file"`
}

// ImportEffect is what an import did to a thread.
type ImportEffect string

// The effects of an import.
const (
	Added     = ImportEffect(mirror.Added)
	Merged    = ImportEffect(mirror.Merged)
	Unchanged = ImportEffect(mirror.Unchanged)
)

// Export says what to export.
type Export struct {
	// Ref is empty for every thread.
	Ref string
	// OneFile, with a Ref, asks for a thread file in place of a zip.
	OneFile bool
}

// Import lets an admin take in a zip or a thread file. Doing it twice changes nothing.
func (s *Session) Import(ctx context.Context, name string, content io.Reader) (Imported, error) {
	op := operation{name: "import", writes: true, admin: true, noted: true}
	return guard(ctx, s, op, func(ctx context.Context) (Imported, error) { return s.takeIn(ctx, name, content) })
}

func (s *Session) takeIn(ctx context.Context, name string, content io.Reader) (Imported, error) {
	t, err := s.tenant()
	if err != nil {
		return Imported{}, err
	}
	if name == "" {
		name = "the upload"
	}
	result := Imported{Threads: []ImportedThread{}}
	problems, err := mirror.Import(ctx, t.Ledger, path.Base(name), content, func(i mirror.Imported) {
		result.Threads = append(result.Threads, ImportedThread{i.Record.Thread.Ref, i.Record.Thread.Status, ImportEffect(i.Effect), i.From})
	})
	result.Problems = append([]string{}, problems...)
	return result, err
}

// Export writes a thread for whoever sees it, or all of them for an admin. It
// writes nothing before it knows that the Export is possible.
func (s *Session) Export(ctx context.Context, e Export, to io.Writer) error {
	op := operation{name: "export", ref: e.Ref, admin: e.Ref == ""}
	return s.guarded(ctx, op, func(ctx context.Context) error { return s.export(ctx, e, to) })
}

func (s *Session) export(ctx context.Context, e Export, to io.Writer) error {
	t, err := s.tenant()
	switch {
	case err != nil:
		return err
	case e.Ref == "" && e.OneFile:
		return mess.Refuse(mess.Invalid, "a thread file holds one thread; name it, or export to a folder or a zip")
	case e.Ref == "":
		return mirror.ExportAll(ctx, t.Ledger, to)
	}
	r, _, err := s.resolve(ctx, t, e.Ref)
	switch {
	case err != nil:
		return err
	case e.OneFile:
		return mirror.ExportFile(ctx, t.Ledger, r, to)
	}
	return mirror.ExportZip(ctx, t.Ledger, r, to)
}
