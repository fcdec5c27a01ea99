package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"messrelay/config"
	"messrelay/relay/auth"
)

func TestRestoreBringsNoRevokedTokenBack(t *testing.T) {
	h, file := newHub(t, "tenants: {home: {}}"), filepath.Join(t.TempDir(), "last.backup")
	kept, leaked := h.token("home", auth.TokenSpec{Name: "house"}), h.token("home", auth.TokenSpec{Name: "leaked"})
	h.succeeds("backup", file)
	h.succeeds("token", "revoke", "leaked")
	h.succeeds("stop")

	h.succeeds("restore", "--replace", file)
	h = h.hub("tenants: {home: {}}")
	h.rest(kept, "GET", "/threads", "").is(200)
	h.rest(leaked, "GET", "/threads", "").is(401, "revoked")
}

func TestRestoreReplacesAStoreThatDoesNotOpen(t *testing.T) {
	t.Parallel()
	w, file := newWorld(t), filepath.Join(t.TempDir(), "last.backup")
	ref := w.post("Feed the cat")
	w.succeeds("backup", file)
	w.succeeds("stop")
	dir := config.RelayDir(w.dir)
	w.must(os.WriteFile(filepath.Join(dir, "relay.db"), []byte("scrambled"), 0o600))

	w.failsWith("restore --replace", "restore", file)
	contains(t, w.succeeds("restore", "--replace", file), "1 thread")
	contains(t, w.succeeds("show", ref), "Feed the cat")
	if kept, _ := filepath.Glob(filepath.Join(dir, "damaged-*", "relay.db")); len(kept) != 1 { // The pattern is valid.
		t.Errorf("the damaged file is kept as %v", kept)
	}
}
