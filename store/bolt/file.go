package bolt

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"messrelay/store/internal/backend"
)

const (
	// formatVersion 2 added the write-ahead log and the checksums of records.
	formatVersion = 2
	// lockWait lets a process that is closing the store finish.
	lockWait = time.Second
)

var (
	metaBucket    = []byte("meta")
	tenantsBucket = []byte("tenants")
	versionKey    = []byte("version")
	idKey         = []byte("id")
	saltKey       = []byte("salt")
	// copiedKey has the number of the log's last frame that the file holds.
	copiedKey = []byte("copied")
	// loggingKey is there while the log may hold writes that the file lacks.
	loggingKey = []byte("logging")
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
	if err := s.guarded(s.resume); err != nil {
		return errors.Join(err, s.db.Close())
	}
	return nil
}

// resume takes up a store where its last run ended, by a crash or not.
func (s *Store) resume() error {
	var m meta
	err := s.db.View(func(tx *bbolt.Tx) (err error) {
		m, err = s.readMeta(tx)
		return err
	})
	if err == nil && m.version < formatVersion {
		m.id, m.salt = cmp.Or(m.id, backend.NewID()), salt(rand.Text())
		err = s.db.Update(m.write)
	}
	if err != nil {
		return err
	}
	s.id, s.wal = m.id, newWAL(filepath.Dir(s.path), m.salt)
	left, err := s.wal.replay(m)
	if err != nil {
		return err
	}
	s.recent.Store(left)
	// Even if relay.db seems to have every frame: the crash may have come before its sync.
	s.mustFlush = s.wal.exists
	return nil
}

func (s *Store) connect() error {
	db, err := bbolt.Open(s.path, 0o600, &bbolt.Options{
		Timeout: lockWait, FreelistType: bbolt.FreelistMapType, InitialMmapSize: initialMap(), NoStatistics: true,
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
	salt    salt
	copied  uint64
	logging bool
}

func (s *Store) readMeta(tx *bbolt.Tx) (meta, error) {
	b := tx.Bucket(metaBucket)
	if b == nil {
		if first, _ := tx.Cursor().First(); first != nil {
			return meta{}, fmt.Errorf("%s is another program's database; move it away, or use another MESS_DIR", s.path)
		}
		return meta{}, nil
	}
	m := meta{id: string(b.Get(idKey)), salt: bytes.Clone(b.Get(saltKey)), logging: b.Get(loggingKey) != nil}
	m.version, _ = strconv.Atoi(string(b.Get(versionKey))) // What is no number is refused as 0.
	if copied := b.Get(copiedKey); copied != nil {
		m.copied = binary.BigEndian.Uint64(copied)
	}
	switch {
	case m.version > formatVersion:
		return m, fmt.Errorf("%s has format version %d, and this mess-relay reads up to %d; upgrade mess-relay", s.path, m.version, formatVersion)
	case m.version < 1 || m.id == "" || m.version > 1 && m.salt == nil || tx.Bucket(tenantsBucket) == nil:
		return m, s.damaged(errors.New("its header is incomplete"))
	}
	return m, nil
}

// write makes an empty file, or an older one, a store of the present format.
func (m meta) write(tx *bbolt.Tx) error {
	b, err := tx.CreateBucketIfNotExists(metaBucket)
	if err != nil {
		return err
	}
	_, err = tx.CreateBucketIfNotExists(tenantsBucket)
	return errors.Join(err, b.Put(versionKey, []byte(strconv.Itoa(formatVersion))), b.Put(idKey, []byte(m.id)), b.Put(saltKey, m.salt))
}
