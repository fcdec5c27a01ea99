package folder

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"messrelay/store"
)

// drafts are a batch's new files, under hidden names. None gets its own name until
// all are on the disk, so that a power cut leaves no thread file half written.
type drafts struct {
	disk
	all []draft
}

type draft struct {
	temp, name string
	// old is the version that it replaces, or empty if there must be no such file.
	old store.Version
}

func (d *drafts) write(name string, data []byte, old store.Version) error {
	if err := d.MkdirAll(path.Dir(name), dirMode); err != nil {
		return err
	}
	mode := fs.FileMode(fileMode)
	if old != "" {
		if info, err := d.lstat(name); err == nil {
			mode = info.Mode().Perm()
		}
	}
	temp := path.Join(path.Dir(name), tempName())
	f, err := d.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	d.all = append(d.all, draft{temp, name, old})
	_, err = f.Write(data)
	if err == nil && !syncsTogether(len(d.all)) {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// syncsTogether reports whether so many drafts are quicker to sync with their whole file system.
func syncsTogether(count int) bool { return canSyncAll && count > 4 }

// publish gives each draft its name, if the file there is still as it was.
func (d *drafts) publish(beforeEach func()) error {
	if syncsTogether(len(d.all)) {
		if err := d.syncAll(); err != nil {
			return explain("", err)
		}
	}
	for len(d.all) > 0 {
		next := d.all[0]
		beforeEach()
		if err := d.place(next); err != nil {
			return explain(inTree(next.name), err)
		}
		_ = d.Remove(next.temp) // A rename may have taken it.
		d.all = d.all[1:]
	}
	return nil
}

func (d *drafts) discard() {
	for _, left := range d.all {
		_ = d.Remove(left.temp) // What stays is hidden, and goes with a later sweep.
	}
}

func (d disk) place(next draft) error {
	if next.old == "" {
		return d.create(next.temp, next.name)
	}
	return d.replace(next.temp, next.name, next.old)
}

// create gives temp a name that must be free. A hard link refuses a name that is
// taken, where a rename would replace it.
func (d disk) create(temp, name string) error {
	if d.Link(temp, name) == nil {
		return nil
	}
	if _, err := d.Lstat(name); err == nil {
		return conflict(inTree(name))
	}
	return d.Rename(temp, name) // this file system has no hard links
}

func (d disk) replace(temp, name string, old store.Version) error {
	if !d.holds(name, old) {
		return conflict(inTree(name))
	}
	if d.swap(temp, name) != nil {
		return d.Rename(temp, name)
	}
	// A swap keeps what it replaced, so even a save since the check can be put back.
	if d.holds(temp, old) {
		return nil
	}
	return errors.Join(conflict(inTree(name)), d.swap(temp, name))
}

// swap exchanges two files of one directory in a single step, where the system can.
func (d disk) swap(a, b string) error {
	dir, err := d.Open(path.Dir(a))
	if err != nil {
		return err
	}
	defer dir.Close()
	return exchange(int(dir.Fd()), path.Base(a), path.Base(b))
}
