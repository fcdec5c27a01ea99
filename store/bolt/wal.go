package bolt

import (
	"errors"
	"os"
	"path/filepath"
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
	// waiver is the path of a file by which a person accepts a damaged log.
	waiver string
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
	// open is nil until the log has begun.
	open *os.File
	size int
}

func newWAL(dir string, s salt) *wal {
	return &wal{
		salt: s, sync: syncData, waiver: filepath.Join(dir, "relay.wal-lost"),
		files: [2]walFile{{path: filepath.Join(dir, "relay.wal-a")}, {path: filepath.Join(dir, "relay.wal-b")}},
	}
}

func (w *wal) String() string { return w.files[0].path + " or " + filepath.Base(w.files[1].path) }

// firstFrame fills the first block of each file, so that one which holds no
// write yet can be told from one that was wiped. Its number is below any write's.
var firstFrame = frame{edits: []*edit{{key: []byte("mess-relay")}}}

func (w *wal) begun() bool { return w.files[1].open != nil }

// begin makes both files anew, and returns once they are durable.
func (w *wal) begin() error {
	w.exists, w.offset = true, block
	for i := range w.files {
		file, err := os.OpenFile(w.files[i].path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		w.files[i].open, w.files[i].size = file, block
		if _, err := file.Write(firstFrame.appendTo(nil, w.salt)); err != nil {
			return err
		}
	}
	return errors.Join(w.sync(w.files[0].open), w.sync(w.files[1].open), syncFolder(filepath.Dir(w.files[0].path)))
}

// append returns once a frame is durable. After a failure it cuts the frame off.
// That can fail too, so the frame's number must not be used again.
func (w *wal) append(f frame) error {
	file := &w.files[w.current]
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

func (w *wal) full() bool { return w.offset >= walSize }

// turn goes on at the start of the other file, whose frames relay.db must have.
func (w *wal) turn() { w.current, w.offset = 1-w.current, block }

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
	err := errors.Join(w.close(), os.RemoveAll(w.files[0].path), os.RemoveAll(w.files[1].path), os.RemoveAll(w.waiver))
	w.exists = err != nil
	return err
}
