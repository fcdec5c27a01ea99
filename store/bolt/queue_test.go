package bolt

import (
	"slices"
	"testing"

	"messrelay/store"
)

func TestAFloodTakesAWholeTransactionOnlyWhileItsTenantIsAlone(t *testing.T) {
	arriving := make(chan *job, 100)
	q := queue{arriving: arriving}
	flood := func() {
		for range 10 {
			arriving <- &job{tenant: "busy"}
		}
	}
	expect := func(want ...store.Tenant) {
		t.Helper()
		var got []store.Tenant
		for j := range q.newBatch().each() {
			got = append(got, j.tenant)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("a transaction took %v, not %v", got, want)
		}
	}
	busy := slices.Repeat([]store.Tenant{"busy"}, 10)

	flood()
	expect(busy...)
	flood()
	arriving <- &job{tenant: "quiet"}
	expect("busy", "busy", "busy", "busy", "quiet")
	expect(busy[:4]...)
	expect(busy[:2]...)
	expect()
}
