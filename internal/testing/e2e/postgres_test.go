package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"messrelay/internal/testing/pgtest"
	"messrelay/relay/auth"
)

func TestADaemonOnDemandKeepsItsThreadsInPostgreSQL(t *testing.T) {
	t.Parallel()
	store := "MESS_STORE=" + pgtest.Start(t).NewDatabase(t)
	w := newWorld(t, store)
	a := w.agent()
	ref := a.ask("Is the garage door closed?")
	w.crash()
	answer := a.beginWait(ref)
	contains(t, w.run("done", ref, "It is closed").stdout, ref)
	answer().has("completed", "It is closed")
	url, _ := listen(t, func(http.Header, []byte) bool { return true })
	w.with("NOTIFY_HUMAN_WEBHOOK_URL="+url).failsWith("MESS_SECRET_KEY", "send", "Backed up")

	if _, err := os.Stat(filepath.Join(w.dir, "relay", "relay.db")); err == nil {
		t.Error("a store was made in MESS_DIR too")
	}
	if strings.Contains(w.log(), pgtest.Password) {
		t.Error("the log holds the database's password")
	}
}

func TestTokensAndTheJournalAreSharedInPostgreSQL(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2, "tenants: {home: {approval: {hold: [{agent: intern}]}}, lab: {}}")
	var hubs []*hub
	for _, r := range f.replicas {
		hubs = append(hubs, &hub{r.world, r.daemon().URL, r.process})
	}
	here, there := hubs[0], hubs[1]
	intern, lab := here.token("home", auth.TokenSpec{Name: "intern"}), here.adminToken("lab")
	ref := there.rest(intern, "POST", "/requests", `{"intent": "Buy milk"}`).is(201, "approval_required").field("ref")
	there.rest(lab, "GET", "/requests/"+ref, "").is(403)
	there.http(lab, "GET", exchanges+"lab/requests/"+ref, "").is(404)
	there.rest(intern, "GET", "/journal", "").is(403)
	here.succeeds("approve", ref, "--tenant", "home")
	there.rest(intern, "GET", "/requests", "").is(200, ref)

	stream := there.open(intern, "GET", exchanges+"home/events", "")
	defer stream.Body.Close()
	here.succeeds("token", "revoke", "intern", "--tenant", "home")
	_, _ = io.Copy(io.Discard, stream.Body) // It ends with the token.
	there.rest(intern, "GET", "/requests", "").is(401, "revoked")
	contains(t, there.succeeds("token", "list", "--all", "--tenant", "home"), "intern", "revoked")

	here.eventually("one replica has the other's refusal", func() bool {
		return strings.Contains(here.succeeds("journal", "--tenant", "home", "--refused"), "forbidden")
	})
	journal := here.succeeds("journal", "--tenant", "home")
	contains(t, journal, "token.create", "request", "approve", "token.revoke", ref)
	omits(t, journal, intern, "boss")
	omits(t, there.succeeds("journal", "--tenant", "lab"), "intern")
}
