package backend

import (
	"fmt"
	"strings"
	"testing"

	"messrelay/store"
)

func TestTheCacheKeepsWhatIsUsedAndNoMoreThanFits(t *testing.T) {
	var c Cache
	// Decoding would lose the mark, so it shows where a record came from.
	used, marked := []byte(`{}`), store.Record{Owner: "mark"}
	c.Keep(used, marked)
	for i := range 100 {
		owner := fmt.Sprint(i, strings.Repeat("x", generationBytes/10))
		if r, err := c.Decode(fmt.Appendf(nil, `{"owner": %q}`, owner)); err != nil || r.Owner != owner {
			t.Fatalf("record %d: %v", i, err)
		}
		if r, _ := c.Decode(used); r.Owner != marked.Owner {
			t.Fatalf("a record in use was forgotten after %d others", i)
		}
	}
	if held := len(c.young) + len(c.old); held > 20 {
		t.Errorf("it holds %d records", held)
	}
}
