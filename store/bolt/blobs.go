package bolt

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"

	"messrelay/store"
	"messrelay/store/internal/backend"
)

// PutBlob implements store.Store. The same bytes are kept, and counted, once a tenant.
func (s *Store) PutBlob(ctx context.Context, tenant store.Tenant, r io.Reader) (hash string, size int64, err error) {
	hash, size, err = s.blobs.put(tenant, contextReader{ctx, r}, &s.placing)
	// The reader's own errors pass as they are.
	if failure, ok := errors.AsType[*fs.PathError](err); ok && strings.HasPrefix(failure.Path, string(s.blobs)) {
		err = unwritten(err)
	}
	if err != nil {
		return "", 0, err
	}
	// The file is there to stay, so it counts even if the caller has left.
	err = s.update(context.WithoutCancel(ctx), tenant, func(in space) ([]store.Record, error) {
		if in.get(blobs, []byte(hash)) != nil {
			return nil, nil
		}
		// The file is missing if the same bytes have just been refused.
		path := filepath.Join(s.blobs.of(tenant), hash)
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || !backend.Fits(r, size, in.usage()) {
			_ = os.Remove(path) // What stays is not counted, and goes with a sweep.
			return nil, store.ErrNoRoom
		}
		in.countBlob(hash, size)
		return nil, nil
	})
	if err != nil {
		return "", 0, err
	}
	return hash, size, nil
}

func (s space) countBlob(hash string, size int64) {
	if s.get(blobs, []byte(hash)) == nil {
		s.set(blobs, []byte(hash), nothing)
		s.add(blobBytes, size)
	}
}

var sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)

// OpenBlob implements store.Store.
func (s *Store) OpenBlob(ctx context.Context, tenant store.Tenant, hash string) (io.ReadSeekCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !sha256Hex.MatchString(hash) {
		return nil, store.ErrNotFound
	}
	file, _, err := s.blobs.open(tenant, hash)
	if errors.Is(err, store.ErrBlobDamaged) {
		s.log.Error("an attachment has changed on disk, and is not served; put it back as it was", "file", filepath.Join(s.blobs.of(tenant), hash))
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errGivenUp) {
		return nil, store.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

// RenewBlob implements store.Store.
func (s *Store) RenewBlob(_ context.Context, tenant store.Tenant, hash string) error {
	if !sha256Hex.MatchString(hash) {
		return store.ErrNotFound
	}
	s.placing.Lock()
	defer s.placing.Unlock()
	err := os.Chtimes(filepath.Join(s.blobs.of(tenant), hash), time.Time{}, time.Now())
	if errors.Is(err, fs.ErrNotExist) {
		return store.ErrNotFound
	}
	return err
}

// blobFolder holds a folder for each tenant, and one for files still being written.
type blobFolder string

func (f blobFolder) unfinished() string { return filepath.Join(string(f), ".unfinished") }

var (
	plainName     = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`)
	windowsDevice = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)$`)
)

// of is a tenant's folder. A name that some file system would read as a path, a
// device or another tenant's name gives way to its hash.
func (f blobFolder) of(tenant store.Tenant) string {
	name := string(tenant)
	if !plainName.MatchString(name) || windowsDevice.MatchString(name) {
		name = fmt.Sprintf("_%x", sha256.Sum256([]byte(name)))
	}
	return filepath.Join(string(f), name)
}

// errGivenUp is for an empty file in a blob's place, by which a person accepts its loss.
var errGivenUp = errors.New("the attachment has been given up")

var hashOfNothing = fmt.Sprintf("%x", sha256.Sum256(nil))

func (f blobFolder) open(tenant store.Tenant, hash string) (file *os.File, size int64, err error) {
	path := filepath.Join(f.of(tenant), hash)
	if info, err := os.Stat(path); err == nil && info.Size() == 0 && hash != hashOfNothing {
		return nil, 0, errGivenUp
	}
	if file, err = os.Open(path); err != nil {
		return nil, 0, err
	}
	if size, err = backend.CheckBlob(file, hash); err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, size, nil
}

func (f blobFolder) prepare() error {
	if err := os.RemoveAll(f.unfinished()); err != nil {
		return err
	}
	return os.MkdirAll(f.unfinished(), 0o700)
}

func (f blobFolder) put(tenant store.Tenant, r io.Reader, placing sync.Locker) (hash string, size int64, err error) {
	file, err := os.CreateTemp(f.unfinished(), "")
	if err != nil {
		return "", 0, err
	}
	defer os.Remove(file.Name())
	defer file.Close()

	digest := sha256.New()
	if size, err = io.Copy(io.MultiWriter(file, digest), r); err != nil {
		return "", 0, err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return "", 0, err
	}
	hash, folder := hex.EncodeToString(digest.Sum(nil)), f.of(tenant)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", 0, err
	}
	path := filepath.Join(folder, hash)
	placing.Lock()
	err = os.Rename(file.Name(), path)
	placing.Unlock()
	if err != nil {
		// Windows will not replace a file that is being read, but it holds these bytes.
		if info, statErr := os.Stat(path); statErr != nil || info.Size() != size {
			return "", 0, err
		}
	}
	return hash, size, errors.Join(syncFolder(folder), syncFolder(string(f)))
}

// syncFolder makes the names in a folder durable. Windows has no such call.
func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

type contextReader struct {
	ctx context.Context
	io.Reader
}

func (r contextReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
