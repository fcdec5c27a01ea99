package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const meterFields = `[{"name": "reading", "type": "number", "label": "Meter reading", "min": 0}, {"name": "leaking", "type": "bool"},
	{"name": "notes", "type": "text", "required": false}]`

func TestAFormIsAnsweredByTyping(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		c := r.talk(args{"intent": "Read the meter", "Fields": meterFields})
		c.shows("Meter reading: a number; at least 0")
		c.say(r.ana, "On my way", received)
		wrong := c.say(r.ana, "METER READING: 1,042\nLeaking? no", troubled)
		c.told(r.ana, "Meter reading: that can be read in two ways")
		c.say(c.bo, "reading: 7", received)
		omits(t, c.agent.call("mess_status", args{"ref": c.ref}).has("status: claimed").text, "\nvalues:")

		r.chat.Edit(wrong, "meter reading: 1 042,5")
		c.is("completed", "\">\nvalues:\n  reading: 1042.5\n  leaking: false\n# </untrusted-data")
		contains(t, r.finalCard(c.ref).Text, "Meter reading: 1042.5", "leaking: No")
	})
}

func TestFormsAndFilesOnOneMachine(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	a := w.agent()
	aFormIsAnsweredByCommand(w)
	aThreadFileKeepsToTheTerms(w, a)
	onlyProjectFilesAreRead(w, a)
}

func aFormIsAnsweredByCommand(w *world) {
	w.failsWith("need options", "ask", "Pick", "--field", "size:choice")
	ref := w.post("Read it", "--details", "The *blue* one", "--field", meterFields, "--field", "size:choice:S,M")
	contains(w.t, w.succeeds("show", ref), "The *blue* one", "size (type: choice")
	contains(w.t, w.succeeds("list", "blue"), ref)
	w.failsWith("leaking: write yes or no", "done", ref, "--value", "reading=1042.5", "--value", "leaking=perhaps")
	w.failsWith("there is no such field", "done", ref, "--value", "colour=red")
	w.failsWith("size", "done", ref, "leaking: no")
	contains(w.t, w.succeeds("reply", ref, "\x1b[32msize: m\x1b[0m\nntes: dry"), "ntes: that was not read", "is claimed")
	w.succeeds("reply", ref, "!done")
	w.exits(0, "wait", ref).printed(w.t, "reading: 1042.5\nleaking: false\nsize: M\n")
}

func aThreadFileKeepsToTheTerms(w *world, a *agent) {
	const done = "---\nfrom: bo\nMESS: [status: completed, response: {content: [%s]}]\n"
	add := func(ref, said string) {
		file := threadFile("received", ref)
		w.saveInFolder(file, w.onDisk(file, "status: pending")+strings.Replace(done, "%s", said, 1))
	}
	form := a.call("mess_request", args{"intent": "Read the meter", "fields": meterFields}).field("ref")
	add(form, `"reading: -4", "leaking: no"`)
	w.awaitStatus(a, form, "was ignored").has("status: pending")
	w.onDisk(threadFile("received", form), "ignored: true")
	add(form, `"reading: 4", "leaking: no"`)
	w.awaitStatus(a, form, "status: completed").has("values:\n  reading: 4\n  leaking: false")

	own := a.call("mess_request", args{"intent": "Deploy?", "approvals": 1}).field("ref")
	foreign := w.foreignRequest(1, "", "scout", "{intent: Sell it, approvals: 1}")
	w.eventually("the foreign one is taken", func() bool { return strings.Contains(w.run("show", foreign).stdout, "0 of 1") })
	add(own, "Fine")
	w.awaitStatus(a, own, "was ignored").has("status: pending")
	w.succeeds("approve", own)
	approved := w.onDisk(threadFile("finished", own), "vote: approved")

	const forged = "2026-01-01-002"
	w.saveInFolder(threadFile("finished", forged), strings.NewReplacer(own, forged, "Deploy?", "Wipe it?").Replace(approved))
	w.eventually("the copy is taken, without its approval", func() bool { return strings.Contains(w.run("show", forged).stdout, "0 of 1") })
}

func onlyProjectFilesAreRead(w *world, a *agent) {
	home, elsewhere := filepath.Dir(w.dir), w.t.TempDir()
	for _, path := range []string{home + "/src/plan.txt", home + "/.env", home + "/.ssh/key", w.dir + "/data.txt", elsewhere + "/far.txt"} {
		w.must(os.MkdirAll(filepath.Dir(path), 0o700))
		w.must(os.WriteFile(path, []byte("in "+filepath.Base(path)), 0o600))
	}
	w.must(os.Symlink(elsewhere, home+"/out"))
	w.must(os.Symlink(home+"/.env", home+"/env"))
	shows := func(a *agent, path string) {
		ref := a.call("mess_request", args{"intent": "Look", "files": []string{path}}).field("ref")
		name := w.request(ref).Files[0].Name
		a.call("mess_fetch", args{"uri": "content://" + ref + "/" + name}).has("in " + filepath.Base(path))
	}
	shows(a, "src/plan.txt")
	for path, why := range map[string]string{
		".env": "hidden", "src/../.ssh/key": "hidden", "env": "hidden", "mess/data.txt": "own data", "src": "not a regular file",
		"out/far.txt": "leads out", elsewhere + "/far.txt": "working folder", "missing.txt": "is no file",
	} {
		contains(w.t, a.refused("mess_request", args{"intent": "Look", "files": path}), why)
	}

	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		client := sdk.NewClient(&sdk.Implementation{Name: "e2e", Version: "1"}, nil)
		client.AddRoots(&sdk.Root{URI: "file://" + filepath.ToSlash(elsewhere)}) //nolint:staticcheck // Clients still have roots.
		session, err := client.Connect(w.ctx, &sdk.CommandTransport{Command: w.command(nil, "mcp")}, &sdk.ClientSessionOptions{ProtocolVersion: version})
		w.must(err)
		rooted := &agent{w: w, session: session}
		w.t.Cleanup(rooted.leave)
		shows(rooted, "far.txt")
	}

	h := &hub{world: w, url: w.daemon().URL}
	contains(w.t, h.remote(w.daemon().AgentToken).refused("mess_request", args{"intent": "Look", "files": home + "/src/plan.txt"}), "paths are read only by")
}
