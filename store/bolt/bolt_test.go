package bolt

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"go.etcd.io/bbolt"
	"go.uber.org/goleak"

	"messrelay/store"
	"messrelay/store/internal/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Backend {
		dir := t.TempDir()
		return storetest.Backend{
			Open: func() (store.Store, error) { return Open(Options{Dir: dir}) },
			Size: func() int64 { return sizeOf(t, dir) },
			AgeBlobs: func(age time.Duration) {
				paths, _ := filepath.Glob(filepath.Join(dir, blobsName, "*", "*")) // The pattern is valid.
				for _, path := range paths {
					ok(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
				}
			},
		}
	})
}

// sizeOf leaves out the hole at the end of a file that bbolt has grown in advance.
func sizeOf(t *testing.T, dir string) (size int64) {
	ok(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		size += int64(len(bytes.TrimRight(data, "\x00")))
		return err
	}))
	return size
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(Options{Dir: dir})
	ok(t, err)
	t.Cleanup(func() { ok(t, s.Close()) })
	return s
}

// closedStore returns the file of a store that holds some requests.
func closedStore(t *testing.T) string {
	s := open(t, t.TempDir())
	fill(t, s, 50)
	var used int64
	ok(t, s.db.View(func(tx *bbolt.Tx) error {
		used = tx.Size()
		return nil
	}))
	// bbolt keeps megabytes in reserve, which would slow every copy.
	ok(t, errors.Join(s.Close(), os.Truncate(s.path, used)))
	return s.path
}

func tamper(t *testing.T, path string, change func(*bbolt.Tx) error) {
	// Without its list of free pages, a file is written to by any open for writing.
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{NoFreelistSync: true})
	ok(t, err)
	ok(t, errors.Join(db.Update(change), db.Close()))
}

func read(t *testing.T, path string) []byte {
	content, err := os.ReadFile(path)
	ok(t, err)
	return content
}

func TestRefusedFilesAreLeftUntouched(t *testing.T) {
	page := os.Getpagesize()
	for name, c := range map[string]struct {
		spoil func(t *testing.T, path string)
		want  string
	}{
		"newer": {func(t *testing.T, path string) {
			tamper(t, path, func(tx *bbolt.Tx) error { return tx.Bucket(metaBucket).Put(versionKey, []byte("4")) })
		}, "format version 4, and this mess-relay reads up to 3; upgrade"},
		"foreign": {func(t *testing.T, path string) {
			tamper(t, path, func(tx *bbolt.Tx) error { return tx.DeleteBucket(metaBucket) })
		}, "another program's"},
		"no version": {func(t *testing.T, path string) {
			tamper(t, path, func(tx *bbolt.Tx) error { return tx.Bucket(metaBucket).Delete(versionKey) })
		}, "is damaged"},
		"text":    {func(t *testing.T, path string) { ok(t, os.WriteFile(path, []byte("notes"), 0o600)) }, "is damaged"},
		"cut off": {func(t *testing.T, path string) { ok(t, os.Truncate(path, int64(5*page))) }, "is damaged"},
		"overwritten": {func(t *testing.T, path string) {
			content := read(t, path)
			copy(content[2*page:], bytes.Repeat([]byte{0xAB}, len(content)))
			ok(t, os.WriteFile(path, content, 0o600))
		}, "is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			path := closedStore(t)
			c.spoil(t, path)
			before := read(t, path)
			_, err := Open(Options{Dir: filepath.Dir(path)})
			if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
				t.Errorf("got %v, want the path and %q", err, c.want)
			}
			if !bytes.Equal(read(t, path), before) {
				t.Error("the file changed")
			}
		})
	}
}

func TestAnyOneWipedPageGivesErrorsNotPanics(t *testing.T) {
	whole, size := read(t, closedStore(t)), os.Getpagesize()
	noticed := 0
	for start := 2 * size; start < len(whole); start += size {
		content, dir := bytes.Clone(whole), t.TempDir()
		clear(content[start : start+size])
		ok(t, os.WriteFile(filepath.Join(dir, "relay.db"), content, 0o600))
		s, err := Open(Options{Dir: dir})
		if err == nil {
			_, _, listErr := s.List(t.Context(), home, store.Query{})
			_, commitErr := s.Commit(t.Context(), home, creating())
			err = errors.Join(listErr, commitErr, s.Close())
		}
		if err != nil {
			noticed++
			if !strings.Contains(err.Error(), "is damaged") || strings.Contains(err.Error(), "has room") {
				t.Errorf("page %d: %v", start/size, err)
			}
		}
	}
	if noticed == 0 {
		t.Error("no damage was noticed")
	}
}

func TestLockedStore(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir)
	upload := filepath.Join(first.blobs.unfinished(), "upload")
	ok(t, os.WriteFile(upload, nil, 0o600))

	if _, err := Open(Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "in use by another process") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(upload); err != nil {
		t.Errorf("the first process lost its upload: %v", err)
	}
}

func TestFilesArePrivateAndStayInTheirFolder(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "a", "b")
	s := open(t, dir)
	ok(t, os.WriteFile(filepath.Join(s.blobs.unfinished(), "left by a crash"), nil, 0o600))
	ok(t, s.Close())

	s = open(t, dir)
	tenants := []store.Tenant{home, "..", "../..", `..\..`, ".unfinished", ""}
	for _, tenant := range tenants {
		_, _, err := s.PutBlob(t.Context(), tenant, strings.NewReader("photo"))
		ok(t, err)
	}
	if _, _, err := s.PutBlob(t.Context(), home, iotest.ErrReader(io.ErrUnexpectedEOF)); err == nil {
		t.Error("a broken upload was taken")
	}

	ok(t, s.Close())
	files := 0
	ok(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		files++
		if path != s.path && filepath.Dir(filepath.Dir(path)) != filepath.Join(dir, "blobs") {
			t.Errorf("%s is out of place", path)
		}
		if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return nil
	}))
	if files != len(tenants)+1 {
		t.Errorf("there are %d files, want the database and %d blobs", files, len(tenants))
	}
}

func TestIndexedReadsSkipOtherRecords(t *testing.T) {
	s := open(t, t.TempDir())
	fill(t, s, 50)
	ok(t, s.Close())
	// A read that touches a finished record now fails.
	tamper(t, s.path, func(tx *bbolt.Tx) error {
		for serial := 1; serial <= 50-stillOpen; serial++ {
			ok(t, s.newTxn(tx).bucket(place{"=" + string(home), records}).Put([]byte(request(serial).Thread.Ref), []byte("spoiled")))
		}
		return nil
	})

	s = open(t, filepath.Dir(s.path))
	for name, read := range indexedReads(t.Context(), s, 50) {
		if err := read(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, _, err := s.List(t.Context(), home, store.Query{}); err == nil || !strings.Contains(err.Error(), "is damaged (thread") {
		t.Errorf("reading every record gave %v", err)
	}
}

func TestAChangedWordIsNoticed(t *testing.T) {
	path := closedStore(t)
	ok(t, os.WriteFile(path, bytes.ReplaceAll(read(t, path), []byte("door closed"), []byte("door opened")), 0o600))
	_, err := open(t, filepath.Dir(path)).Get(t.Context(), home, request(1).Thread.Ref)
	if err == nil || !strings.Contains(err.Error(), "is damaged (thread 2026-03-14-001: it does not match its checksum") {
		t.Errorf("got %v", err)
	}
}

func TestAChangedWordOfALongThreadIsNoticed(t *testing.T) {
	s, long := open(t, t.TempDir()), saying(1, strings.Repeat("take 5 mg ", 1000))
	_, err := s.Commit(t.Context(), home, long)
	ok(t, errors.Join(err, s.Close()))
	ok(t, os.WriteFile(s.path, bytes.Replace(read(t, s.path), []byte("5 mg"), []byte("9 mg"), 1), 0o600))
	_, err = open(t, filepath.Dir(s.path)).Get(t.Context(), home, request(1).Thread.Ref)
	if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "do not match their checksum") {
		t.Errorf("got %v", err)
	}
}

func TestAPanicOfOurOwnIsNotCalledDamage(t *testing.T) {
	s := open(t, t.TempDir())
	fill(t, s, 1)
	readErr := s.Dump(t.Context(), func(item store.Item) error { return errors.New(item.Blob.SHA256) })
	writeErr := s.update(t.Context(), home, func(space) ([]store.Record, error) { panic("a slip") })
	for _, err := range []error{readErr, writeErr} {
		if !errors.Is(err, errBug) || errors.Is(err, ErrDamaged) || strings.Contains(err.Error(), "has room") {
			t.Errorf("got %v", err)
		}
	}
	wantOpen(t, s, 1)
}
