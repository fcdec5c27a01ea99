package e2e

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"messrelay/config"
	"messrelay/internal/secret"
	"messrelay/internal/testing/pgtest"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
	"messrelay/store/bolt"
	"messrelay/store/postgres"
)

var keepAs = flag.String("keep", "", "first write what this version stores to testdata/kept/`NAME`")

// The files of one folder in testdata/kept.
const (
	keptBolt         = "bolt.zip"
	keptPostgres     = "postgres.zip"
	keptSQL          = "dump.sql" // in keptPostgres
	keptBackup       = "store.backup"
	keptFolder       = "folder.zip"
	keptStoreGolden  = "store.json"
	keptDaemonGolden = "daemon.json"
)

// shownByDaemon is what callers got from the daemon that wrote a store.
type shownByDaemon struct {
	Token   string                   `json:"token"`
	Threads map[mess.Ref]mess.Thread `json:"threads"`
}

func TestWhatWasStoredOpensWhole(t *testing.T) {
	t.Parallel()
	root, _ := filepath.Abs(filepath.Join("testdata", "kept")) // Commands run elsewhere.
	if *keepAs != "" {
		keep(t, filepath.Join(root, *keepAs))
	}
	versions, err := os.ReadDir(root)
	if len(versions) == 0 {
		t.Fatalf("nothing is kept: %v", err)
	}
	for _, version := range versions {
		for name, open := range map[string]func(*world, string){
			"bolt": opensBolt, "postgres": opensPostgres, "backup": opensBackup, "folder": opensFolder,
		} {
			t.Run(version.Name()+"/"+name, func(t *testing.T) {
				t.Parallel()
				open(newWorld(t), filepath.Join(root, version.Name()))
			})
		}
	}
}

func TestAReleasedStoreWhoseLogIsCutShortDoesNotOpen(t *testing.T) {
	t.Parallel()
	w, kept := newWorld(t), filepath.Join("testdata", "kept", "2")
	w.unzip(filepath.Join(kept, keptBolt), config.RelayDir(w.dir))
	log := filepath.Join(config.RelayDir(w.dir), "relay.wal-a")
	whole := readFile(t, config.RelayDir(w.dir), "relay.wal-a")

	w.must(os.Truncate(log, 8192))
	w.failsWith(log+" is damaged (it is cut short)", "serve")
	w.must(os.Remove(log))
	w.failsWith(log+" is damaged (it is missing", "backup", filepath.Join(t.TempDir(), "backup"))

	w.must(os.WriteFile(log, []byte(whole), 0o600))
	w.includes(keptStoreGolden, json.RawMessage(readFile(t, kept, keptStoreGolden)), w.describeStore(""))
}

func opensBolt(w *world, kept string) {
	w.unzip(filepath.Join(kept, keptBolt), config.RelayDir(w.dir))
	w.holdsAll(kept, "")
}

func opensPostgres(w *world, kept string) {
	url, dir := pgtest.Start(w.t).NewDatabase(w.t), w.t.TempDir()
	w.unzip(filepath.Join(kept, keptPostgres), dir)
	w.must(pgtest.Exec(url, readFile(w.t, dir, keptSQL)))
	w.holdsAll(kept, url)
}

func opensBackup(w *world, kept string) {
	w.succeeds("restore", filepath.Join(kept, keptBackup))
	w.holdsAll(kept, "")
}

func opensFolder(w *world, kept string) {
	w.unzip(filepath.Join(kept, keptFolder), w.dir)
	shown := w.shown(kept)
	w.serve()
	w.eventually("the folder is read", func() bool { return len(w.threads(requests.Query{})) >= len(shown.Threads) })
	w.servesThreads(kept)
}

// holdsAll checks a store, in PostgreSQL if there is a URL: first as it lies, then through a daemon.
func (w *world) holdsAll(kept, url string) {
	w.includes(keptStoreGolden, json.RawMessage(readFile(w.t, kept, keptStoreGolden)), w.describeStore(url))

	h := w.with("MESS_STORE=" + url).hub("tenants: {default: {}, lab: {}}")
	h.servesThreads(kept)
	h.http(w.shown(kept).Token, "GET", exchanges+"default/tokens", "").is(200, "boss")
	reviewer := h.agent("MESS_TOOLSETS=mail")
	reviewer.call("register", args{"name": "reviewer", "key": "correct horse"})
	reviewer.call("get_agent", args{"name": "reviewer"}).has("Reads diffs")
}

func (w *world) shown(kept string) (shown shownByDaemon) {
	w.must(json.Unmarshal([]byte(readFile(w.t, kept, keptDaemonGolden)), &shown))
	return shown
}

func (w *world) servesThreads(kept string) {
	// Decoded as a Thread, it would lose the very fields that this version has lost.
	var golden struct{ Threads json.RawMessage }
	w.must(json.Unmarshal([]byte(readFile(w.t, kept, keptDaemonGolden)), &golden))
	threads := keptThreads(w)
	w.includes(keptDaemonGolden, golden.Threads, threads)
	for ref, thread := range threads {
		for _, attachment := range thread.Attachments {
			content, err := ops.Open.Call(w.ctx, w.owner(), requests.File{Ref: string(ref), Name: attachment.Name})
			w.must(err)
			if sum := w.sha256Of(content); sum != attachment.SHA256 {
				w.t.Errorf("%s of %s has the hash %s, want %s", attachment.Name, ref, sum, attachment.SHA256)
			}
		}
	}
}

func (w *world) sha256Of(content io.ReadCloser) string {
	defer content.Close()
	sum := sha256.New()
	_, err := io.Copy(sum, content)
	w.must(err)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// describeStore gives all that a store holds, and what its indexes find, by tenant and name.
func (w *world) describeStore(url string) map[store.Tenant]map[string]any {
	var s store.Store
	var err error
	if log := slog.New(slog.DiscardHandler); url == "" {
		s, err = bolt.Open(bolt.Options{Dir: config.RelayDir(w.dir), Log: log})
	} else {
		s, err = postgres.Open(w.ctx, postgres.Options{URL: secret.New(url), Log: log})
	}
	w.must(err)
	defer s.Close()

	all := map[store.Tenant]map[string]any{}
	w.must(s.Dump(w.ctx, func(item store.Item) error {
		if all[item.Tenant] == nil {
			all[item.Tenant] = map[string]any{"id": s.ID()}
		}
		name, value := w.describeItem(item)
		all[item.Tenant][name] = value
		return nil
	}))
	for tenant, described := range all {
		for _, set := range []store.Set{"", store.Open, store.Finished, store.Active, store.Undelivered, store.Stuck} {
			for _, kind := range []store.Kind{store.Request, store.Note, store.Mail} {
				records, _, err := s.List(w.ctx, tenant, store.Query{Set: set, Kind: kind, Limit: 200})
				w.must(err)
				var refs []string
				for _, r := range records {
					refs = append(refs, string(r.Thread.Ref))
				}
				described[fmt.Sprintf("list set=%s kind=%s", set, kind)] = strings.Join(refs, " ")
			}
		}
		alarms, err := s.Alarms(w.ctx, tenant, 200)
		w.must(err)
		for _, alarm := range alarms {
			described["alarm "+string(alarm.Ref)] = alarm.At.Unix()
		}
		described["usage"], err = s.Usage(w.ctx, tenant)
		w.must(err)
	}
	return all
}

func (w *world) describeItem(item store.Item) (name string, value any) {
	switch {
	case item.Record != nil:
		return "record " + string(item.Record.Thread.Ref), item.Record
	case item.Alias != nil:
		return "alias " + legible(item.Alias.Key), item.Alias.Ref
	case item.Serial != nil:
		return "serial " + item.Serial.Day, item.Serial.Highest
	case item.Receipt != nil:
		return "receipt " + legible(item.Receipt.Key), []any{item.Receipt.Expires.Unix(), legible(item.Receipt.Result)}
	case item.Arrival != nil:
		return "arrival " + item.Arrival.ID, item.Arrival
	case item.State != nil:
		return "state " + legible([]byte(item.State.Key)), legible(item.State.Value)
	case item.Blob != nil:
		return "blob " + item.Blob.SHA256, w.sha256Of(io.NopCloser(item.Blob.Content))
	}
	return "seq", item.Seq
}

func legible(data []byte) string {
	if utf8.Valid(data) {
		return string(data)
	}
	return fmt.Sprintf("%x", data)
}

// includes fails the test for each part of want that got, as JSON, lacks. Objects may have gained keys.
func (w *world) includes(name string, want json.RawMessage, got any) {
	encoded, err := json.Marshal(got)
	w.must(err)
	var wanted, found any
	w.must(json.Unmarshal(want, &wanted))
	w.must(json.Unmarshal(encoded, &found))
	for _, loss := range losses(name, wanted, found) {
		w.t.Error(loss)
	}
}

func losses(path string, want, got any) (all []string) {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for key, value := range want {
				all = append(all, losses(path+" > "+key, value, got[key])...)
			}
			return all
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i, value := range want {
				all = append(all, losses(fmt.Sprint(path, " > ", i), value, got[i])...)
			}
			return all
		}
	default:
		if want == got {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s is %.300s, want %.300s", path, fmt.Sprint(got), fmt.Sprint(want))}
}

func (w *world) unzip(path, into string) {
	archive, err := zip.OpenReader(path)
	w.must(err)
	defer archive.Close()
	w.must(os.MkdirAll(into, 0o700))
	w.must(os.CopyFS(into, archive))
}
