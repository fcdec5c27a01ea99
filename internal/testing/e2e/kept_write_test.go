package e2e

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"messrelay/config"
	"messrelay/internal/testing/pgtest"
	"messrelay/internal/testing/sim"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// keep has the built binary write all that TestWhatWasStoredOpensWhole opens, into a new folder.
func keep(t *testing.T, dir string) {
	if _, err := os.Stat(dir); err == nil {
		t.Fatalf("%s exists, and what is kept never changes; give -keep a new name", dir)
	}
	r := discordRoom(t)
	_, token := r.variable("_TOKEN")
	_, channel := r.variable("_CHANNEL")
	r.configure(fmt.Sprintf(`
connections: {bot: {type: discord, token: %q}}
tenants:
  default: {channels: {chores: {id: %q}}, remind_after: [1h]}
  lab: {approval: {hold: [{agent: intern}]}}
`, token, channel))

	fillWithStatuses(r.world)
	fillWithTalk(r)
	var shown shownByDaemon
	shown.Token = fillWithTheRest(r.world)
	r.awaitDelivered()
	shown.Threads = keptThreads(r.world)
	r.succeeds("stop")
	folder := r.threadFiles(r.dir)
	crashWithWorkUndone(r)

	out := t.TempDir()
	r.writeZip(filepath.Join(out, keptBolt), boltFiles(r.world))
	r.succeeds("backup", filepath.Join(out, keptBackup))
	cluster := pgtest.Start(t)
	url := cluster.NewDatabase(t)
	newWorld(t, "MESS_STORE="+url).succeeds("restore", filepath.Join(out, keptBackup))

	r.writeZip(filepath.Join(out, keptFolder), folder)
	r.writeZip(filepath.Join(out, keptPostgres), map[string]string{keptSQL: cluster.Dump(t, url)})
	r.writeLines(filepath.Join(out, keptStoreGolden), r.describeStore(""))
	r.writeLines(filepath.Join(out, keptDaemonGolden), shown)
	r.must(os.CopyFS(dir, os.DirFS(out)))
}

func fillWithStatuses(w *world) {
	a := w.agent()
	defer a.leave()
	for _, status := range strings.Fields(`claimed in_progress waiting held retrying needs_input needs_confirmation
		completed partial failed declined superseded delegated`) {
		ref := a.ask("Be " + status)
		_, err := ops.Send.Call(w.ctx, w.owner(), requests.Sending{Text: fmt.Sprintf("- status: {re: %s, code: %s, message: So it is}", ref, status), Key: status})
		w.must(err)
	}
	a.call("mess_cancel", args{"ref": a.ask("Be cancelled"), "reason": "No need"})
	expiring := a.call("mess_request", args{"intent": "Be expired", "needed_by": "1s"}).field("ref")
	a.beginWait(expiring)().has("expired")
	a.call("mess", args{"message": `
- request: {id: paint, intent: "Buy paint: 007 👩‍👩‍👧", priority: urgent, options: [White, Não], needed_by: 2099-01-01, finish: gloss}
- request: {intent: Paint the gate, requires: [ladder], constraints: {depends_on: [paint]}}`})
}

func fillWithTalk(r *room) {
	c := r.talk(asking("image"))
	defer c.agent.leave()
	c.say(c.ana, "Which garage?", received)
	c.answer(args{"answer": "The north one"})
	c.say(c.ana, "Closed & <locked>\nOlá", finished, smallPNG("door.png"), shoppingList)
	c.is("completed")
}

// fillWithTheRest adds what is no request of the first tenant, and returns an admin's token.
func fillWithTheRest(w *world) string {
	w.succeeds("send", "The backup has finished")
	alice, bob := penPals(w)
	bob.call("register", args{"name": "reviewer", "bio": "Reads diffs", "key": "correct horse"})
	alice.call("send_message", args{"to": "reviewer", "body": "Is the migration safe?"})
	alice.call("post", args{"channel": "builds", "body": "Green again, @reviewer"})
	alice.leave()
	bob.leave()
	w.signInLink()

	intern := strings.TrimSpace(w.succeeds("token", "create", "--tenant", "lab", "--name", "intern", "--expires", "30d"))
	w.with("MESS_URL="+w.daemon().URL, "MESS_TOKEN="+intern).post("Order a centrifuge")
	issued, err := ops.CreateToken.Call(w.ctx, w.owner(), auth.TokenSpec{Name: "boss", Role: mess.AdminRole})
	w.must(err)
	return issued.Secret
}

// crashWithWorkUndone leaves a card that is not posted, and a reply that is not applied.
func crashWithWorkUndone(r *room) {
	c := r.talk(args{"intent": "Photograph the meter", "response_hints": []string{"image"}})
	card := c.shows()
	r.awaitDelivered()
	r.chat.SetBotAccess(r.chat.Channel(), false)
	ref := c.agent.ask("Wait for the channel")
	r.awaitProblem(c.agent, ref, ".")
	c.agent.leave()

	downloads := r.chat.Calls(sim.Download)
	r.chat.Inject(sim.Fault{Call: sim.Download, Effect: sim.Stall, Until: r.t.Context().Done()})
	r.chat.Reply(r.ana, card, "Here it is", smallPNG("meter.png"))
	r.eventually("the download has begun", func() bool { return r.chat.Calls(sim.Download) > downloads })
	// No agent is left that would start another daemon.
	r.crash()
}

func boltFiles(w *world) map[string]string {
	dir, files := config.RelayDir(w.dir), map[string]string{}
	blobs, err := filepath.Glob(filepath.Join(dir, "blobs", "*", "*"))
	w.must(err)
	database, err := filepath.Glob(filepath.Join(dir, "relay.*"))
	w.must(err)
	for _, path := range append(blobs, database...) {
		data, err := os.ReadFile(path)
		w.must(err)
		files[strings.TrimPrefix(path, dir)] = string(data)
	}
	return files
}

func keptThreads(w *world) map[mess.Ref]mess.Thread {
	threads := map[mess.Ref]mess.Thread{}
	for _, view := range w.threads(requests.Query{}) {
		threads[view.Thread.Ref] = view.Thread
	}
	return threads
}

func (w *world) writeZip(path string, files map[string]string) {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[strings.TrimPrefix(filepath.ToSlash(name), "/")] = &fstest.MapFile{Data: []byte(text), Mode: 0o600}
	}
	var data strings.Builder
	archive := zip.NewWriter(&data)
	w.must(archive.AddFS(tree))
	w.must(archive.Close())
	w.must(os.WriteFile(path, []byte(data.String()), 0o600))
}

// writeLines writes JSON with a line for each entry of an entry, which is short and can still be searched.
func (w *world) writeLines(path string, value any) {
	data, err := json.MarshalIndent(value, "", "\t")
	w.must(err)
	var text strings.Builder
	for line := range strings.Lines(string(data)) {
		if rest, deep := strings.CutPrefix(line, "\t\t"); !deep || rest[0] == '"' {
			text.WriteString("\n")
			text.WriteString(strings.TrimRight(line, "\n"))
		} else {
			text.WriteString(strings.TrimSpace(line))
		}
	}
	w.must(os.WriteFile(path, []byte(text.String()[1:]+"\n"), 0o600))
}
