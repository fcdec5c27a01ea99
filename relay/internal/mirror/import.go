package mirror

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"messrelay/mess"
	"messrelay/relay/internal/files"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

const (
	maxArchive = 4 << 30
	// maxListing bounds a zip's table of contents, which is held in memory.
	maxListing = 64 << 20
	// A zip may unpack to freeRoom, and maxRatio times its own size more.
	freeRoom = 64 << 20
	maxRatio = 50
)

// Imported is a thread of an archive, as it now stands in the store.
type Imported struct {
	Record store.Record
	Effect Effect
	// From is its first file in the archive.
	From string
}

// Import takes in a zip of threads, or one thread file of that name. A thread
// that cannot be read is among the problems, and does not stop the others.
func Import(ctx context.Context, l *planner.Planner, name string, content io.Reader, imported func(Imported)) (problems []string, err error) {
	spool, err := os.CreateTemp("", "mess-relay-import-*")
	if err != nil {
		return nil, err
	}
	defer func() { _, _ = spool.Close(), os.Remove(spool.Name()) }()
	size, err := io.Copy(spool, io.LimitReader(content, maxArchive+1))
	if err != nil {
		return nil, err
	}
	if size > maxArchive {
		return nil, mess.Refuse(mess.OverLimit, "%s is over the limit of %s; import it in pieces", name, files.Size(maxArchive))
	}
	threads, problems, err := unpack(name, spool, size)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, resolveAllDependencies(context.WithoutCancel(ctx), l)) }()
	for _, at := range slices.Sorted(maps.Keys(threads)) {
		from, dir := threads[at], strings.TrimSuffix(at, path.Base(at))
		switch t, err := mergeFiles(ctx, l, from); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			problems = append(problems, dir+err.Error())
		default:
			imported(Imported{t.record, t.effect, dir + from.parts[0].name})
		}
	}
	return problems, nil
}

// unpack returns an archive's threads, each under a path in its directory. No
// name in it is ever given to the file system.
func unpack(name string, archive io.ReaderAt, size int64) (threads map[string]source, problems []string, err error) {
	magic := make([]byte, 4)
	_, _ = archive.ReadAt(magic, 0) // What is shorter is no zip.
	if !bytes.HasPrefix(magic, []byte("PK")) || magic[2] >= ' ' {
		whole := sourceFile{name: name, size: size, open: func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(archive, 0, size)), nil }}
		return map[string]source{name: {parts: []sourceFile{whole}, preexisting: true}}, nil, nil
	}
	members, err := listZip(name, archive, size)
	if err != nil {
		return nil, nil, err
	}
	parts, beside := map[string][]sourceFile{}, map[string][]sourceFile{}
	for _, f := range members {
		at := strings.TrimPrefix(strings.ReplaceAll(f.Name, `\`, "/"), "./")
		dir, base := path.Split(at)
		file := sourceFile{name: base, size: int64(f.UncompressedSize64), open: func() (io.ReadCloser, error) { return openMember(base, f) }}
		switch {
		case base == "" || f.Mode().IsDir():
		case !fs.ValidPath(at):
			problems = append(problems, fmt.Sprintf("%q was passed over: its name leads out of the folder", f.Name))
		case !f.Mode().IsRegular():
			problems = append(problems, fmt.Sprintf("%q was passed over: it is a link; put the file itself there", f.Name))
		case base[0] == '.':
		case mess.IsThreadFile(base):
			thread := dir + mess.FirstPart(base)
			parts[thread] = append(parts[thread], file)
		default:
			beside[dir] = append(beside[dir], file)
		}
	}
	if len(parts) == 0 && len(problems) == 0 {
		return nil, nil, mess.Refuse(mess.Invalid, "%s holds no thread; their files end in .messe-af.yaml", name)
	}
	threads = map[string]source{}
	for at, list := range parts {
		dir, _ := path.Split(at)
		slices.SortFunc(list, func(a, b sourceFile) int { return cmp.Compare(a.name, b.name) })
		threads[at] = source{parts: list, beside: beside[dir], preexisting: true}
	}
	return threads, problems, nil
}

// listZip refuses a bomb by the sizes that it declares. Reading holds each file to its own.
func listZip(name string, archive io.ReaderAt, size int64) ([]*zip.File, error) {
	metered := &meteredReader{archive, maxListing}
	listing, err := zip.NewReader(metered, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, mess.Refuse(mess.Invalid, "%s cannot be read as a zip (%v); unpack it, and import the folder", name, err)
	}
	limit := freeRoom + maxRatio*size
	metered.left = 2 * limit
	room := uint64(limit)
	for _, f := range listing.File {
		if f.UncompressedSize64 > room {
			return nil, mess.Refuse(mess.OverLimit, "%s would unpack to more than %s, far more than it weighs; if you trust it, unpack it and import the folder", name, files.Size(limit))
		}
		room -= f.UncompressedSize64
	}
	return listing.File, nil
}

type meteredReader struct {
	io.ReaderAt
	left int64
}

func (m *meteredReader) ReadAt(p []byte, offset int64) (int, error) {
	if m.left -= int64(len(p)); m.left < 0 {
		return 0, errors.New("it lists too many files")
	}
	return m.ReaderAt.ReadAt(p, offset)
}

// member names a file of a zip in its errors.
type member struct {
	io.ReadCloser
	name string
}

func openMember(name string, f *zip.File) (io.ReadCloser, error) {
	content, err := f.Open()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return member{content, name}, nil
}

func (m member) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%s: it is damaged (%w); make the zip again", m.name, err)
	}
	return n, err
}
