package e2e

import (
	"testing"

	"messrelay/internal/testing/pgtest"
)

func TestPgBouncerServesInSessionModeAlone(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t)
	url := cluster.NewDatabase(t)
	for _, settings := range [][]string{
		{"pool_mode = transaction"},
		{"pool_mode = transaction", "server_round_robin = 1", "min_pool_size = 3"},
		{"pool_mode = transaction", "default_pool_size = 1"},
		{"pool_mode = statement"},
	} {
		w := newWorld(t, "MESS_STORE="+cluster.ThroughPgBouncer(t, url, settings...))
		w.failsWith("set pool_mode = session", "serve")
	}

	pooled := newWorld(t, "MESS_STORE="+cluster.ThroughPgBouncer(t, url, "pool_mode = session"))
	a := pooled.agent()
	ref := a.ask("Is the garage door closed?")
	answer := a.beginWait(ref)
	// Another replica's write is only heard of through LISTEN.
	newWorld(t, "MESS_STORE="+url).succeeds("done", ref, "It is closed")
	answer().has("completed", "It is closed")
}
