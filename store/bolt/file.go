package bolt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"messrelay/store/internal/backend"
)

const (
	formatVersion = 3
	// lockWait lets a process that is closing the store finish.
	lockWait = time.Second
)

var (
	metaBucket    = []byte("meta")
	tenantsBucket = []byte("tenants")
	versionKey    = []byte("version")
	idKey         = []byte("id")
)

func (s *Store) openFile() error {
	// Opening for writing can itself write, so look first.
	info, err := os.Stat(s.path)
	_, neverUsed := os.Stat(string(s.blobs))
	switch {
	case err == nil && info.Size() > 0:
		if err := s.inspect(); err != nil {
			return err
		}
	case neverUsed != nil:
		// A first start that crashed leaves an empty file too, but no folder.
	case err == nil:
		return s.damaged(errors.New("it is empty"))
	}
	if err := s.connect(); err != nil {
		return err
	}
	if err := s.guarded(s.bringUpToDate); err != nil {
		return errors.Join(err, s.db.Close())
	}
	return nil
}

// bringUpToDate makes an empty file, or one of format 2, a store of the present format.
func (s *Store) bringUpToDate() error {
	var m meta
	err := s.db.View(func(tx *bbolt.Tx) (err error) {
		m, err = s.readMeta(tx)
		return err
	})
	if s.id = cmp.Or(m.id, backend.NewID()); err != nil || m.version == formatVersion {
		return err
	}
	update := s.migrate
	if m.version == 0 {
		update = func(tx *bbolt.Tx) error { return writeMeta(tx, s.id) }
	}
	if err := s.db.Update(update); err != nil {
		return err
	}
	return evenHeaders(s.db)
}

func (s *Store) connect() error {
	db, err := bbolt.Open(s.path, 0o600, &bbolt.Options{
		Timeout: lockWait, FreelistType: bbolt.FreelistMapType, InitialMmapSize: initialMap(), NoStatistics: true,
		// Scrub must write to this very file, even if another has taken its name.
		OpenFile: func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
			s.file, err = os.OpenFile(name, flag, mode)
			return s.file, err
		},
	})
	if err != nil {
		return s.explain(err)
	}
	s.db = db
	return nil
}

// initialMap is large because growing the map stalls every reader and the
// writer. On Windows the file would be as large.
func initialMap() int {
	if runtime.GOOS == "windows" || strconv.IntSize < 64 {
		return 0
	}
	return 1 << 30
}

func (s *Store) inspect() error {
	db, err := bbolt.Open(s.path, 0, &bbolt.Options{ReadOnly: true, Timeout: lockWait})
	if err != nil {
		return s.explain(err)
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		info, err := os.Stat(s.path)
		if err != nil {
			return s.explain(err)
		}
		if info.Size() < tx.Size() {
			return s.damaged(fmt.Errorf("it is cut off at %d of %d bytes", info.Size(), tx.Size()))
		}
		if !s.hasBothHeaders(db.Info().PageSize) {
			s.log.Error(s.path + " is damaged: one of its two headers cannot be read. The other is used, so the last write before this start may be missing")
		}
		_, err = s.readMeta(tx)
		return err
	})
}

func (s *Store) explain(err error) error {
	_, ofPath := errors.AsType[*fs.PathError](err)
	_, ofSystem := errors.AsType[syscall.Errno](err)
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("%s is in use by another process; end that one with mess-relay stop, or use another MESS_DIR", s.path)
	case ofPath || ofSystem:
		return fmt.Errorf("cannot open %s: %w", s.path, err)
	}
	return s.damaged(err)
}

// meta is what the file says of itself. It is zero while the file is empty.
type meta struct {
	version int
	id      string
}

func (s *Store) readMeta(tx *bbolt.Tx) (meta, error) {
	b := tx.Bucket(metaBucket)
	if b == nil {
		if first, _ := tx.Cursor().First(); first != nil {
			return meta{}, fmt.Errorf("%s is another program's database; move it away, or use another MESS_DIR", s.path)
		}
		return meta{}, nil
	}
	m := meta{id: string(b.Get(idKey))}
	m.version, _ = strconv.Atoi(string(b.Get(versionKey))) // What is no number is refused as 0.
	switch {
	case m.version > formatVersion:
		return m, fmt.Errorf("%s has format version %d, and this mess-relay reads up to %d; upgrade mess-relay", s.path, m.version, formatVersion)
	case m.version < 2 || m.id == "" || tx.Bucket(tenantsBucket) == nil:
		return m, s.damaged(errors.New("its header is incomplete"))
	}
	return m, nil
}

func writeMeta(tx *bbolt.Tx, id string) error {
	b, err := tx.CreateBucketIfNotExists(metaBucket)
	if err != nil {
		return err
	}
	_, err = tx.CreateBucketIfNotExists(tenantsBucket)
	return errors.Join(err, b.Put(versionKey, []byte(strconv.Itoa(formatVersion))), b.Put(idKey, []byte(id)))
}
