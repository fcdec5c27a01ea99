package admin

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"path"

	"messrelay/mess"
	"messrelay/relay/internal/mirror"
	"messrelay/relay/requests"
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

// Import takes in a zip or a thread file. Doing it twice changes nothing.
func (s Service) Import(ctx context.Context, u requests.Upload) (Imported, error) {
	result := Imported{Threads: []ImportedThread{}}
	problems, err := mirror.Import(ctx, s.Planner, path.Base(cmp.Or(u.Name, "the upload")), u.Content, func(i mirror.Imported) {
		result.Threads = append(result.Threads, ImportedThread{i.Record.Thread.Ref, i.Record.Thread.Status, ImportEffect(i.Effect), i.From})
	})
	result.Problems = append([]string{}, problems...)
	return result, err
}

// Export says what to export.
type Export struct {
	// Ref is empty for every thread.
	Ref string `query:"ref" op:"ref"`
	// OneFile, with a Ref, asks for a thread file in place of a zip.
	OneFile bool `query:"format=file"`
}

// Export returns a zip or a thread file, which is made as it is read.
func (s Service) Export(ctx context.Context, e Export) (io.ReadCloser, error) {
	return stream(func(to io.Writer) error { return s.export(ctx, e, to) })
}

// stream returns what write writes, as it does.
func stream(write func(io.Writer) error) (io.ReadCloser, error) {
	pipe, to := io.Pipe()
	go func() { to.CloseWithError(write(to)) }()
	// A refusal comes before the first byte.
	content := bufio.NewReader(pipe)
	if _, err := content.Peek(1); err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{content, pipe}, nil
}

func (s Service) export(ctx context.Context, e Export, to io.Writer) error {
	switch {
	case e.Ref == "" && e.OneFile:
		return mess.Refuse(mess.Invalid, "a thread file holds one thread; name it, or export to a folder or a zip")
	case e.Ref == "":
		return mirror.ExportAll(ctx, s.Planner, to)
	}
	r, _, err := s.Resolve(ctx, e.Ref)
	switch {
	case err != nil:
		return err
	case r.Thread.IsPrompt():
		return mess.Refuse(mess.Forbidden, "%s is a prompt, which may hold secrets and so goes in no thread file", r.Thread.Ref)
	case e.OneFile:
		return mirror.ExportFile(ctx, s.Planner, r, to)
	}
	return mirror.ExportZip(ctx, s.Planner, r, to)
}
