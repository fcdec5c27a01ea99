package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"

	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/relay/vault"
	"messrelay/store"
)

const maxCatalogFile = 1 << 20

// Catalog is what the files of capabilities/ and executors/ say.
type Catalog struct {
	Capabilities []mess.Capability `json:"capabilities,omitempty"`
	Executors    []mess.Profile    `json:"executors,omitempty"`
	// Problems name the files that could not be read whole.
	Problems []string `json:"problems,omitempty"`
}

// catalogFile is kept in the store, so the catalog is there offline too.
type catalogFile struct {
	Catalog
	Version store.Version `json:"version"`
	// Source is an executor's file, as a Profile's JSON leaves out what is private. It is
	// sealed if it has notifications, and there is a key.
	Source []byte `json:"source,omitempty"`
	// unread is a later version, or zero.
	unread store.File
}

// Catalog returns the tree's.
func (m *Mirror) Catalog() Catalog { return m.report.Load().catalog }

// AwaitExecutors returns the catalog once its executors are not those seen, or ctx ends.
func (m *Mirror) AwaitExecutors(ctx context.Context, seen Catalog) Catalog {
	return m.await(ctx, func(r *report) bool { return !reflect.DeepEqual(r.catalog.Executors, seen.Executors) }).catalog
}

// decodeCatalogFile reads one from the store. An executor's that is not whole, or has webhooks
// that are not sealed, loses its Version, so that it is read again.
func decodeCatalogFile(ctx context.Context, l *planner.Planner, data []byte) (f catalogFile, _ error) {
	if err := json.Unmarshal(data, &f); err != nil || len(f.Executors) == 0 {
		return f, err
	}
	source, _ := l.Vault.OpenText(ctx, l.Name, string(f.Source)) // What does not open does not parse.
	profile, err := mess.ParseProfile([]byte(source))
	if err == nil {
		f.Executors = []mess.Profile{profile}
	}
	if err != nil || len(profile.Notifications) > 0 && !vault.IsSealed(string(f.Source)) {
		f.Version = ""
	}
	return f, nil
}

// keepSource gives an executor's file its Source.
func (w *worker) keepSource(ctx context.Context, f *catalogFile, name string, data []byte) error {
	if f.Source = data; len(f.Executors[0].Notifications) == 0 {
		return nil
	}
	switch sealed, err := w.Vault.SealText(ctx, w.Planner.Name, string(data)); {
	case errors.Is(err, vault.ErrNoKey):
		// A file cannot be refused, and a replica that lacked its notifications would route past the executor.
		f.Problems = append(f.Problems, name+": its notifications are stored unencrypted until every replica has the same MESS_SECRET_KEY")
	case err != nil:
		return err
	default:
		f.Source = []byte(sealed)
	}
	return nil
}

// publishCatalog lets routing go by the stored catalog while a first scan is slow.
func (w *worker) publishCatalog() {
	r := *w.report.Load()
	r.outdated, r.catalog = make(chan struct{}), catalogOf(w.catalog)
	close(w.report.Swap(&r).outdated)
}

func catalogOf(files map[string]catalogFile) (all Catalog) {
	for _, at := range slices.Sorted(maps.Keys(files)) {
		all.Capabilities = append(all.Capabilities, files[at].Capabilities...)
		all.Executors = append(all.Executors, files[at].Executors...)
		all.Problems = append(all.Problems, files[at].Problems...)
	}
	return all
}

func (w *worker) sawCatalogFile(e store.Entry) {
	file, known := w.catalog[e.Path]
	switch {
	case len(e.Files) == 1 && e.Files[0].Path == e.Path && mess.IsCatalogFile(path.Base(e.Path)):
		if file.unread = e.Files[0]; file.Version != "" && file.Version == file.unread.Version {
			file.unread = store.File{}
		}
		w.catalog[e.Path] = file
	case known:
		delete(w.catalog, e.Path)
		w.drop(catalogKey + e.Path)
	}
}

func (w *worker) readCatalog(ctx context.Context) error {
	for at, file := range w.catalog {
		if file.unread.Path == "" {
			continue
		}
		data, err := w.Tree.Read(ctx, file.unread, maxCatalogFile)
		if _, bad := fileError(err); err != nil && !bad {
			return err
		}
		file = catalogFile{Catalog: parseCatalog(path.Dir(at), w.displayPath(at), data, err), Version: file.unread.Version}
		if len(file.Executors) > 0 {
			if err := w.keepSource(ctx, &file, w.displayPath(at), data); err != nil {
				return err
			}
		}
		for _, problem := range file.Problems {
			w.log().Warn("a file of the catalog was left as it is", "problem", problem)
		}
		w.catalog[at] = file
		w.put(catalogKey+at, file)
	}
	return nil
}

// parseCatalog reads a file of a directory, unless reading its bytes has failed with err.
func parseCatalog(dir, name string, data []byte, err error) (c Catalog) {
	switch {
	case err != nil:
	case dir == store.CapabilitiesDir:
		c.Capabilities, err = mess.ParseCapabilities(data)
	default:
		var profile mess.Profile
		if profile, err = mess.ParseProfile(data); err == nil {
			c.Executors = []mess.Profile{profile}
		}
	}
	if err != nil {
		c.Problems = []string{fmt.Sprintf("%s: %v", name, err)}
	}
	return c
}

// ReadCapabilities reads a folder of capability files that is in no tree.
func ReadCapabilities(dir string) Catalog {
	names, err := os.ReadDir(dir)
	if err != nil {
		return Catalog{Problems: []string{fmt.Sprintf("%v; set MESS_CAPABILITIES_DIR, or capabilities in the config file, to a folder", err)}}
	}
	return readFiles(store.CapabilitiesDir, dir, names)
}

// ReadExecutors reads the executors of a tenant's folder, without a mirror.
func ReadExecutors(folder string) Catalog {
	dir := filepath.Join(folder, store.ExecutorsDir)
	names, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Catalog{Problems: []string{err.Error()}}
	}
	return readFiles(store.ExecutorsDir, dir, names)
}

func readFiles(kind, dir string, names []fs.DirEntry) Catalog {
	files := map[string]catalogFile{}
	for _, name := range names {
		at := filepath.Join(dir, name.Name())
		info, err := os.Stat(at)
		if !mess.IsCatalogFile(name.Name()) || err == nil && !info.Mode().IsRegular() {
			continue
		}
		var data []byte
		if err == nil {
			err = store.File{Size: info.Size()}.CheckSize(maxCatalogFile)
		}
		if err == nil {
			data, err = os.ReadFile(at)
		}
		files[at] = catalogFile{Catalog: parseCatalog(kind, at, data, err)}
	}
	return catalogOf(files)
}
