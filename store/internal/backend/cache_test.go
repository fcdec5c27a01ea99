package backend

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"messrelay/mess"
	"messrelay/store"
)

func encoded(t *testing.T, old Stored, r store.Record) Encoded {
	t.Helper()
	e, err := Encode(old, r)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func withAlias(ref mess.Ref, size int) store.Record {
	return store.Record{Thread: mess.Thread{Envelope: mess.Envelope{Ref: ref}}, Aliases: []string{strings.Repeat("x", size)}}
}

var errRead = errors.New("the parts were read")

func unreadable(int) ([][]byte, error) { return nil, errRead }

func TestTheCacheKeepsWhatIsUsedAndNoMoreThanFits(t *testing.T) {
	c, used := NewCache(), encoded(t, Stored{}, withAlias("used", maxHead))
	c.Keep("home", used.Head, used.Stored)
	large := encoded(t, Stored{}, withAlias("", cacheBytes/10))
	for i := range 30 {
		large.Thread.Ref = mess.Ref(fmt.Sprint(i))
		c.Keep("home", large.Head, large.Stored)
		if _, err := c.Decode("home", "used", used.Head, unreadable); err != nil {
			t.Fatalf("a record in use was forgotten after %d others: %v", i, err)
		}
	}
	if kept := c.entries.Len(); kept != 10 {
		t.Errorf("it keeps %d records", kept)
	}
}

func TestAnotherReplicasChangeNeedsOnlyNewParts(t *testing.T) {
	c, first := NewCache(), encoded(t, Stored{}, withAlias("a", maxHead))
	c.Keep("home", first.Head, first.Stored)

	r := first.Record
	r.Aliases = []string{r.Aliases[0], "short"}
	if got, err := c.Decode("home", "a", encoded(t, first.Stored, r).Head, unreadable); err != nil || len(got.Aliases) != 2 {
		t.Errorf("after an addition, it has %d aliases: %v", len(got.Aliases), err)
	}
	rewritten := encoded(t, first.Stored, withAlias("a", maxHead+1))
	if _, err := c.Decode("home", "a", rewritten.Head, unreadable); !errors.Is(err, errRead) {
		t.Errorf("after a rewrite: %v", err)
	}
	if _, err := c.Decode("home", "a", rewritten.Head, func(int) ([][]byte, error) { return [][]byte{first.Part}, nil }); !errors.Is(err, errWrongParts) {
		t.Errorf("with the old part: %v", err)
	}
}
