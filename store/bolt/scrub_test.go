package bolt

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"messrelay/mess"
	"messrelay/store"
)

func filesWith(t *testing.T, dir, word string) (paths []string) {
	ok(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(read(t, path), []byte(word)) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// saying puts a request with one reply in place of whatever has its serial.
func saying(serial int, words string) store.Write {
	r := request(serial)
	r.Thread.Messages = append(r.Thread.Messages, mess.Message{Items: []mess.Item{mess.ResponseItem(mess.Text(words))}})
	w := changing(store.Change{Put: []store.Record{r}})
	w.Refs = []mess.Ref{r.Thread.Ref}
	return w
}

func TestScrubbedWordsAreInNoFile(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	fill(t, s, 200)
	say := func(words string) {
		_, err := s.Commit(t.Context(), home, saying(7, words))
		ok(t, err)
	}
	// The long one goes to a part of the record, in pages that no later write needs.
	say(strings.Repeat("hunter2 ", 20_000))
	ok(t, s.Close())
	s = open(t, dir)
	say("hunter2")
	photo, _, err := s.PutBlob(t.Context(), home, strings.NewReader("hunter2"))
	ok(t, err)
	say("erased")
	if found := filesWith(t, dir, "hunter2"); len(found) < 2 {
		t.Fatalf("before the scrub, the word is only in %v", found)
	}

	ok(t, s.Scrub(t.Context(), home, []string{photo}))
	if found := filesWith(t, dir, "hunter2"); found != nil {
		t.Errorf("the word is still in %v", found)
	}
	ok(t, s.Close())
	if all, _, err := open(t, dir).List(t.Context(), home, store.Query{}); err != nil || len(all) != 200 {
		t.Errorf("%d threads are left: %v", len(all), err)
	}
}
