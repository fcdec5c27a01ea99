package folder

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
	"time"

	"messrelay/store"
)

// disk is the open folder. os.Root keeps every name inside it, but follows links
// that stay inside, as one into relay/ would; lstat refuses those.
type disk struct{ *os.Root }

// local turns a path in the tree into a name in the folder.
func local(treePath string) string { return strings.TrimPrefix(treePath, store.ExchangeDir+"/") }

// inTree is the reverse of local.
func inTree(name string) string {
	if top, _, _ := strings.Cut(name, "/"); store.IsStateDir(top) {
		return store.ExchangeDir + "/" + name
	}
	return name
}

// isTopDir reports whether a name in the folder is a directory of entries.
func isTopDir(name string) bool {
	entry := inTree(name) + "/x"
	found, ok := store.EntryOf(entry)
	return ok && found == entry
}

var errNotPlain = errors.New("a link or a special file is in the way")

// absent reports whether an error means that the tree has nothing at a path.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNotPlain) || errors.Is(err, syscall.ENOTDIR)
}

// lstat describes a plain file or directory that is reached through plain directories.
func (d disk) lstat(name string) (fs.FileInfo, error) {
	if parent := path.Dir(name); parent != "." {
		if _, err := d.lstat(parent); err != nil {
			return nil, err
		}
	}
	info, err := d.Lstat(name)
	if err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return nil, errNotPlain
	}
	return info, err
}

// openFile opens a regular file, and makes sure that no link took its place.
func (d disk) openFile(name string) (*os.File, int64, error) {
	before, err := d.lstat(name)
	if err != nil {
		return nil, 0, err
	}
	f, err := d.Open(name)
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() || !os.SameFile(before, info) {
		f.Close()
		return nil, 0, errNotPlain
	}
	return f, info.Size(), nil
}

func (d disk) version(name string) (store.Version, error) {
	f, size, err := d.openFile(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return store.ReadVersion(f, size)
}

// holds reports whether a file is at a version.
func (d disk) holds(name string, want store.Version) bool {
	got, err := d.version(name)
	return err == nil && got == want
}

// eachName visits the names in a directory, without holding them all. One that is absent is empty.
func (d disk) eachName(dir string, visit func(name string) error) error {
	if info, err := d.lstat(dir); absent(err) || err == nil && !info.IsDir() {
		return nil
	}
	f, err := d.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	for {
		names, err := f.Readdirnames(256)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, name := range names {
			if err := visit(name); err != nil {
				return err
			}
		}
	}
}

// stamp is a file's size and modification time.
type stamp struct {
	size, modified int64
	// stable says that any later edit will get another time. File systems count
	// time in steps of up to two seconds.
	stable bool
}

func stampOf(info fs.FileInfo) stamp {
	return stamp{info.Size(), info.ModTime().UnixNano(), time.Since(info.ModTime()).Abs() > 3*time.Second}
}

func (s stamp) String() string { return fmt.Sprint(s.size, s.modified) }

// provesUnchanged reports whether a file that had this stamp is surely unchanged.
func (s stamp) provesUnchanged(now stamp) bool { return s.stable && s == now }

// removeIfAbandoned clears away a draft that a crash left.
func (d disk) removeIfAbandoned(name string) {
	if isDraft, _ := path.Match(tempPrefix+"*"+tempSuffix, path.Base(name)); !isDraft {
		return
	}
	if info, err := d.Lstat(name); err == nil && time.Since(info.ModTime()) > time.Hour {
		_ = d.Remove(name) // It does no harm where it is.
	}
}

// foundFile is a file that was found but not read.
type foundFile struct {
	path  string
	stamp stamp
}

// walk finds the visible files at or below a path in the tree.
func (d disk) walk(treePath string, info fs.FileInfo) ([]foundFile, error) {
	if info.Mode().IsRegular() {
		return []foundFile{{treePath, stampOf(info)}}, nil
	}
	if !info.IsDir() {
		return nil, nil
	}
	children, err := fs.ReadDir(d.FS(), local(treePath))
	if err != nil {
		return nil, err
	}
	var found []foundFile
	for _, child := range children {
		childPath := treePath + "/" + child.Name()
		if _, visible := store.EntryOf(childPath); !visible {
			d.removeIfAbandoned(local(childPath))
			continue
		}
		var below []foundFile
		info, err := child.Info()
		if err == nil {
			below, err = d.walk(childPath, info)
		}
		if err != nil && !absent(err) {
			return nil, err
		}
		found = append(found, below...)
	}
	return found, nil
}
