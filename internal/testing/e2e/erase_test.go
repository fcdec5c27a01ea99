package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"messrelay/internal/testing/sim"
)

// filesWith lists the files under MESS_DIR that hold a text.
func (w *world) filesWith(text string) (paths []string) {
	_ = filepath.WalkDir(w.dir, func(path string, _ fs.DirEntry, _ error) error {
		// Folders do not read, and the mirror moves files meanwhile.
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// botShows reports whether any of the bot's messages or files in some channels holds a text.
func (r *room) botShows(text string, channels ...string) bool {
	for _, channel := range channels {
		for _, top := range r.chat.Messages(channel) {
			for _, m := range append(r.chat.Thread(top), top) {
				inFile := slices.ContainsFunc(m.Files, func(f sim.File) bool { return bytes.Contains(f.Data, []byte(text)) })
				if m.FromBot && (inFile || bytes.Contains(m.Wire, []byte(text))) {
					return true
				}
			}
		}
	}
	return false
}

// twoChannels has every request posted in the room's channel and in another.
func (r *room) twoChannels() (here, there string) {
	here, there = r.chat.Channel(), r.chat.AddChannel("other")
	r.configure(r.sharedBot() + fmt.Sprintf("tenants: {default: {channels: {here: {connection: bot, id: %q}, there: {connection: bot, id: %q}}}}", here, there))
	r.world = r.bare
	return here, there
}

func (r *room) awaitErased(text string, channels ...string) {
	r.t.Helper()
	r.eventually(text+" is out of the chat", func() bool { return !r.botShows(text, channels...) })
	r.eventually(text+" is out of every file", func() bool { return len(r.filesWith(text)) == 0 })
}

func TestDeletingAReplyErasesItEverywhere(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		here, there := r.twoChannels()
		agent := r.agent()
		ref := agent.call("mess_request", args{"intent": "Set up the router", "response_hints": []string{"image"}}).field("ref")
		card := r.card(ref)
		r.cardIn(there, ref)
		r.await("the bot is connected", r.chat.Connected)
		r.chat.Reply(r.ana, card, "It is on the shelf")
		pasted := r.chat.Reply(r.ana, card, "!done password hunter2", sim.File{Name: "key.txt", Type: "text/plain", Data: []byte("key hunter4")})
		r.await("the other channel shows it", func() bool { return r.botShows("hunter2", there) && r.botShows("hunter4", there) })
		r.chat.Edit(pasted, "!done password hunter3")
		r.await("the other channel shows the edit", func() bool { return r.botShows("hunter3", there) })
		r.eventually("the folder has it", func() bool {
			return slices.ContainsFunc(r.filesWith("hunter3"), func(path string) bool { return strings.HasSuffix(path, ".yaml") })
		})

		r.chat.Delete(pasted)
		r.awaitErased("hunter", here, there)
		status := agent.call("mess_status", args{"ref": ref}).has("status: completed", "[erased]", "It is on the shelf")
		omits(t, status.text, "hunter", "key.txt")
		r.await("the other channel still shows the other reply", func() bool { return r.botShows("on the shelf", there) })
		contains(t, r.succeeds("journal"), "erase")
	})
}

func TestAPurgeErasesNothing(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		agent := r.agent()
		ref := agent.ask("Count the chairs")
		card := r.card(ref)
		r.await("the bot is connected", r.chat.Connected)
		var replies []sim.Message
		for _, text := range []string{"four upstairs", "six downstairs", "two outside"} {
			replies = append(replies, r.chat.Reply(r.ana, card, text))
		}
		r.eventually("all are heard", func() bool { return strings.Contains(agent.call("mess_status", args{"ref": ref}).text, "two outside") })
		for _, reply := range replies {
			r.chat.Delete(reply)
		}
		r.eventually("all three are judged", func() bool { return strings.Count(r.log(), "a deleted reply is kept") == 3 })
		agent.call("mess_status", args{"ref": ref}).has("four upstairs", "six downstairs", "two outside")
	})
}

func TestEraseTakesAMessageOrAThread(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		agent, here := r.agent(), r.chat.Channel()
		ref := agent.call("mess_request", args{"intent": "Use the code alpha77", "context": []any{args{"file": "data:text/plain;base64,a2V5IGdhbW1hOTk="}}}).field("ref")
		r.card(ref)
		r.succeeds("claim", ref, "The spare is beta88")
		r.await("the chat shows all", func() bool { return r.botShows("beta88", here) && r.botShows("gamma99", here) })

		contains(t, r.succeeds("show", ref), "claim-001")
		contains(t, r.succeeds("erase", ref+"/claim-001"), "backups", "already read")
		r.awaitErased("beta88", here)
		agent.call("mess_status", args{"ref": ref}).has("status: claimed", "alpha77")

		token := strings.TrimSpace(r.succeeds("token", "create", "--name", "robot", "--role", "executor"))
		r.with("MESS_URL="+r.daemon().URL, "MESS_TOKEN="+token).failsWith("admin", "erase", ref)
		r.failsWith("no message", "erase", ref+"/claim-009")

		for range 2 {
			contains(t, r.succeeds("erase", ref, "--json"), `"cancelled"`)
		}
		r.awaitErased("alpha77", here)
		r.awaitErased("gamma99", here)
		r.awaitDelivered()
	})
}

func TestDeletingAPostInARoomErasesEachVersion(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		r.configure(r.sharedBot() + fmt.Sprintf("tenants: {default: {channels: {ops: {connection: bot, id: %q, room: ops}}}}", r.chat.Channel()))
		r.world = r.bare
		r.serve()
		r.await("the bot is connected", r.chat.Connected)
		post := r.chat.Post(r.ana, r.chat.Channel(), "root is hunter2")
		r.eventually("the post is stored", func() bool { return len(r.filesWith("hunter2")) > 0 })
		r.chat.Edit(post, "root is hunter3")
		r.eventually("the edit is stored", func() bool { return len(r.filesWith("hunter3")) > 0 })
		r.chat.Delete(post)
		r.awaitErased("hunter")
	})
}
