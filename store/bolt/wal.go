package bolt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const (
	// walSize is how much of a file is filled before it is copied to relay.db.
	walSize = 4 << 20
	// walGrowth is the step in which a file grows. Within its length, a sync
	// has only the data to write.
	walGrowth = 256 << 10
)

// wal, the write-ahead log, makes a commit durable with one small write and one
// sync, where bbolt takes some twenty pages and two syncs. It has two files, so
// that one takes new frames while the other's are copied to relay.db.
type wal struct {
	salt  salt
	files [2]walFile
	// The next frame goes in the current file, at offset.
	current, offset int
	buffer          []byte
	// exists is set while a file that this store found or made may be there. Without
	// it, a file of that name is another process's.
	exists bool
	// sync is syncData, but in tests.
	sync func(*os.File) error
}

type walFile struct {
	path string
	// open is nil until the first write.
	open *os.File
	size int
}

func newWAL(dir string, s salt) *wal {
	return &wal{salt: s, sync: syncData, files: [2]walFile{{path: filepath.Join(dir, "relay.wal-a")}, {path: filepath.Join(dir, "relay.wal-b")}}}
}

// replay returns what a crash left in the log after the frames that relay.db has.
func (w *wal) replay(copied uint64) (*recent, error) {
	var frames []frame
	for _, file := range w.files {
		data, err := os.ReadFile(file.path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("cannot read the store's last writes: %w; give this user access to that file", err)
		}
		w.exists = true
		found, err := findFrames(data, w.salt)
		if err != nil {
			return nil, w.damaged(err)
		}
		frames = append(frames, found...)
	}
	frames = slices.DeleteFunc(frames, func(f frame) bool { return f.number <= copied })
	slices.SortFunc(frames, func(a, b frame) int { return cmp.Compare(a.number, b.number) })
	r := newRecent(copied)
	for _, f := range frames {
		if r.last++; f.number != r.last {
			return nil, w.damaged(errors.New("a write is missing between others"))
		}
		for _, e := range f.edits {
			r.edits.ReplaceOrInsert(e)
		}
	}
	return r, nil
}

func (w *wal) damaged(cause error) error {
	return fmt.Errorf("%s is %w (%w); move both away to start without the last writes", w, errDamaged, cause)
}

func (w *wal) String() string { return w.files[0].path + " or " + filepath.Base(w.files[1].path) }

// append returns once a frame is durable. After a failure it cuts the frame off.
// That can fail too, so the frame's number must not be used again.
func (w *wal) append(f frame) error {
	file := &w.files[w.current]
	w.exists = true
	if err := file.prepare(); err != nil {
		return err
	}
	data := f.appendTo(w.buffer[:0], w.salt)
	end := w.offset + len(data)
	if end > file.size {
		data = append(data, make([]byte, padded(end, walGrowth)-end)...)
	} else if len(data) <= walGrowth {
		w.buffer = data
	}
	_, err := file.open.WriteAt(data, int64(w.offset))
	if err == nil {
		err = w.sync(file.open)
	}
	if err != nil {
		// A full disk may have taken the whole frame, and refused only the growth after it.
		_ = errors.Join(file.open.Truncate(int64(w.offset)), w.sync(file.open))
		file.size = w.offset
		return err
	}
	file.size, w.offset = max(file.size, w.offset+len(data)), end
	return nil
}

func (f *walFile) prepare() error {
	if f.open != nil {
		return nil
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := syncFolder(filepath.Dir(f.path)); err != nil {
		return errors.Join(err, file.Close())
	}
	f.open, f.size = file, 0
	return nil
}

func (w *wal) full() bool { return w.offset >= walSize }

// turn goes on at the start of the other file, whose frames relay.db must have.
func (w *wal) turn() { w.current, w.offset = 1-w.current, 0 }

func (w *wal) close() (err error) {
	for i := range w.files {
		if file := &w.files[i]; file.open != nil {
			err = errors.Join(err, file.open.Close())
			file.open = nil
		}
	}
	return err
}

// discard removes both files, whose frames relay.db must have.
func (w *wal) discard() error {
	w.offset = 0
	err := errors.Join(w.close(), os.RemoveAll(w.files[0].path), os.RemoveAll(w.files[1].path))
	w.exists = err != nil
	return err
}
