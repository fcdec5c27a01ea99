package backup_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"messrelay/internal/backup"
	"messrelay/store"
	"messrelay/store/bolt"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) *bolt.Store {
	s, err := bolt.Open(bolt.Options{Dir: t.TempDir()})
	ok(t, err)
	t.Cleanup(func() { ok(t, s.Close()) })
	return s
}

func zipped(t *testing.T, text string) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, err := io.WriteString(w, text)
	ok(t, err)
	ok(t, w.Close())
	return file.Bytes()
}

func TestDamageIsFoundAndChangesNothing(t *testing.T) {
	from := open(t)
	_, _, err := from.PutBlob(t.Context(), "home", strings.NewReader("a photo of a door"))
	ok(t, err)
	_, err = from.Commit(t.Context(), "home", store.Write{Decide: func(store.Snapshot) (store.Change, error) {
		return store.Change{State: map[string][]byte{"cursor": {7}}}, nil
	}})
	ok(t, err)
	var file bytes.Buffer
	ok(t, backup.Write(t.Context(), &file, from, time.Now()))
	good := file.Bytes()
	contents, err := backup.Check(bytes.NewReader(good))
	if ok(t, err); contents.String() != "0 threads and 1 attachment of 1 tenant" {
		t.Errorf("it holds %s", contents)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(good))
	ok(t, err)
	plain, err := io.ReadAll(unzipped)
	ok(t, err)
	edited := func(old, changed string) []byte { return zipped(t, strings.Replace(string(plain), old, changed, 1)) }

	into := open(t)
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"empty":             {nil, "not a backup"},
		"other gzip":        {zipped(t, "{}\n"), "not a backup"},
		"newer":             {edited(`"version":1`, `"version":2`), "upgrade mess-relay"},
		"an unknown field":  {edited(`"state"`, `"estate"`), "a newer mess-relay"},
		"a changed photo":   {edited("door", "gate"), "attachment"},
		"a changed entry":   {edited("cursor", "cursed"), "checksum"},
		"no end":            {zipped(t, string(plain[:bytes.LastIndex(plain, []byte(`{"tenant"`))])), "cut off"},
		"cut in the middle": {good[:len(good)-60], "cut off"},
		"cut at the end":    {good[:len(good)-1], "checksum"},
	} {
		if _, err := backup.Check(bytes.NewReader(c.file)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", name, err)
		}
		if backup.Restore(t.Context(), bytes.NewReader(c.file), into, backup.Options{}) == nil {
			t.Errorf("%s was restored", name)
		}
	}
	// This needs the store to be empty still.
	ok(t, backup.Restore(t.Context(), bytes.NewReader(good), into, backup.Options{}))
}

type writerFunc func([]byte) (int, error)

func (write writerFunc) Write(p []byte) (int, error) { return write(p) }

func TestAStalledClientHoldsUpNothing(t *testing.T) {
	from, noise := open(t), make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // It never fails.
	var hashes []string
	for _, content := range [][]byte{noise, noise[1:]} {
		hash, _, err := from.PutBlob(t.Context(), "home", bytes.NewReader(content))
		ok(t, err)
		hashes = append(hashes, hash)
	}
	_, err := from.Commit(t.Context(), "home", store.Write{Decide: func(store.Snapshot) (store.Change, error) {
		return store.Change{State: map[string][]byte{"large": noise}}, nil
	}})
	ok(t, err)

	// A scrub waits for every read, so this would never return from inside one.
	scrub := sync.OnceValue(func() error { return from.Scrub(t.Context(), "home", []string{slices.Max(hashes)}) })
	var file bytes.Buffer
	ok(t, backup.Write(t.Context(), writerFunc(func(p []byte) (int, error) {
		ok(t, scrub())
		return file.Write(p)
	}), from, time.Now()))
	contents, err := backup.Check(&file)
	if ok(t, err); contents.Files != 1 {
		t.Errorf("it holds %s", contents)
	}
}
