package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/notes"
	"messrelay/relay/ops"
	"messrelay/store"
	"messrelay/store/bolt"
)

// storeInTheClear leaves an executor's profile and an unsent note, as store format 2 had them.
func (w *world) storeInTheClear(url string) {
	db, err := bolt.Open(bolt.Options{Dir: config.RelayDir(w.dir)})
	w.must(err)
	now := time.Now().UTC()
	note := mess.OpenNote(mess.NotePrefix+"old", mess.Actor{ID: "house"}, "cli", now, mess.NoteBody{Text: "An old note"})
	_, err = db.Commit(w.ctx, config.DefaultTenant, store.Write{Decide: func(store.Snapshot) (store.Change, error) {
		return store.Change{
			State: map[string][]byte{"config/executor/mower": fmt.Appendf(nil, `{"id": "mower", "notifications": [{"type": "webhook", "url": "%s/mower"}]}`, url)},
			Put: []store.Record{{
				Kind: store.Note, Thread: note, Revision: 1, Webhook: store.Webhook{URL: url},
				Deliveries: []store.Delivery{{Destination: "webhook:old", Key: "old", State: store.Queued, Queued: now}},
			}},
		}, nil
	}})
	w.must(err)
	w.must(db.Close())
}

func notifiedAna(url string) string {
	return fmt.Sprintf("executor_id: ana\nnotifications: [{type: webhook, url: %q}]", url)
}

func TestWithoutAKeyEveryReplicaStillNotifiesTheExecutorOfAFile(t *testing.T) {
	t.Parallel()
	url, _ := listen(t, func(http.Header, []byte) bool { return true })
	disk := newWorld(t)
	disk.put("mess/executors/ana.yaml", notifiedAna(url))
	f := newFleet(t, 2, fmt.Sprintf("tenants: {home: {folder: %q, allow_private_webhooks: [127.0.0.1]}}", disk.dir), "MESS_SECRET_KEY=", "MESS_TENANT=home")
	for _, r := range f.replicas {
		r.eventually("a request goes to Ana", func() bool {
			return strings.Contains(r.succeeds("show", r.post("Feed the cat")), "ana@webhook:")
		})
	}
	f.eventually("doctor warns", func() bool { return strings.Contains(f.run("doctor").stdout, "unencrypted until") })
}

func TestASingleUsersWebhooksAreSealedAndOnlyTheyAreLostWithTheKey(t *testing.T) {
	t.Parallel()
	w, backup := newWorld(t), filepath.Join(t.TempDir(), "backup")
	const settings = "tenants: {default: {allow_private_webhooks: [127.0.0.1]}}"
	url, received := listen(t, func(http.Header, []byte) bool { return true })
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer down.Close()
	// Three times, so that it shows in base64 wherever it begins.
	hidden := strings.Repeat("/hunter", 3)
	url += hidden
	w.storeInTheClear(url)
	w.put("mess/executors/ana.yaml", notifiedAna(url))

	h := w.hub(settings)
	owner := h.daemon().OwnerToken
	h.eventually("the old ones are sealed", func() bool { return strings.Contains(h.server.stderr.String(), "encrypted the stored webhooks") })
	h.http(owner, "PATCH", exchanges+"default/executors/vacuum", notifying(url)).is(200)
	h.eventually("the file is read", func() bool {
		return strings.Contains(h.http(owner, "GET", exchanges+"default/health", "").body, "ana@webhook")
	})
	ref := h.post("Feed the cat")
	h.eventually("the old note and three cards arrive", func() bool { return strings.Count(received.String(), "\n") == 4 })
	_, err := ops.Notify.Call(h.ctx, h.ownerOf("default"), notes.Message{Text: "Backed up", Webhook: down.URL + hidden})
	h.must(err)
	contains(t, h.succeeds("backup", backup), "3 threads", "need the key", "secret.key")
	h.succeeds("stop")
	omits(t, readFile(t, config.RelayDir(w.dir), "relay.db"), "hunter", base64.StdEncoding.EncodeToString([]byte("hunter")))

	elsewhere := newWorld(t)
	elsewhere.failsWith("--forget-key, which keeps every thread and gives up the webhooks", "restore", backup)
	contains(t, elsewhere.succeeds("restore", "--forget-key", backup), "3 threads", "given up: the webhooks")
	h = elsewhere.hub(settings)
	contains(t, h.succeeds("show", ref), "Feed the cat")
	h.http(h.daemon().OwnerToken, "GET", exchanges+"default/health", "").is(200, "the notifications of mower were stored with another key", "of vacuum")
	h.eventually("the unsent note has failed", func() bool {
		return strings.Contains(h.http(h.daemon().OwnerToken, "GET", exchanges+"default/deliveries", "").body, "another key; send the note again")
	})
}
