package e2e

import (
	"go/token"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// promisedToolResults calls every tool, and lists the keys of what each returns. Keys that
// only trouble or a long result brings out are taken from the source, under "some tool".
func promisedToolResults(w *world) (all []string) {
	// A webhook that never answers keeps the note's delivery in one state.
	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-w.t.Context().Done() }))
	w.t.Cleanup(silent.Close)
	alice := w.agent("MESS_TOOLSETS="+everyToolset, "MESS_AGENT_ID=alice", "NOTIFY_HUMAN_WEBHOOK_URL="+silent.URL)
	bob := w.agent("MESS_TOOLSETS=mail", "MESS_AGENT_ID=bob")

	called := map[string]bool{}
	list := func(tool string, r result) result {
		var value any
		w.must(yaml.Unmarshal([]byte(r.text), &value))
		called[tool], all = true, append(all, keyPaths(tool+": ", value)...)
		return r
	}
	call := func(tool string, arguments args) result { return list(tool, alice.call(tool, arguments)) }
	tourRequests(w, call)
	note := call("send", args{"message": "Deployed"}).field("ref")
	call("delivery_status", args{"ref": note})
	call("connection_status", nil)
	list("retry_delivery", alice.begin("retry_delivery", args{"ref": note})()) // It is refused, which shows an error's keys.
	tourMail(bob, call)

	for _, tool := range alice.offered() {
		if !called[tool.Name] {
			w.t.Errorf("call %s here too, so that its result is listed", tool.Name)
		}
	}
	for _, key := range w.captures("mcp/*.go", `(?:\bfield|\.With|\.WithText)\("(\w+)"`) {
		all = append(all, "some tool: "+key)
	}
	return all
}

func tourRequests(w *world, call func(tool string, arguments args) result) {
	ref := call("mess_request", args{"intent": "Show me the door", "id": "door", "needed_by": "2h"}).field("ref")
	call("mess_wait", args{"ref": ref, "timeout": 0})
	w.succeeds("reply", ref, "Which door?", "--as", "ana")
	call("mess_wait", args{"ref": ref, "timeout": 0})
	call("mess_answer", args{"ref": ref, "answer": "The red one"})
	w.succeeds("done", ref, "Here", "--as", "ana", "--file", w.put("door.png", string(smallPNG("door.png").Data)))
	call("mess_wait", args{"ref": ref, "timeout": 0})
	call("mess_status", nil)
	photo := regexp.MustCompile(`content://[\w./-]+`).FindString(call("mess_status", args{"ref": ref}).text)
	for _, uri := range []string{photo, "thread://" + ref, "thread://" + ref + "/envelope", "thread://" + ref + "/latest"} {
		call("mess_fetch", args{"uri": uri})
	}
	call("mess", args{"message": "[request: Feed the cat, query: {type: status}, query: {type: capabilities}]"})
	call("mess_cancel", args{"ref": "last"})
	call("mess_capabilities", nil)
}

func tourMail(bob *agent, call func(tool string, arguments args) result) {
	bob.call("join_channel", args{"channel": "ops"})
	call("register", args{"name": "alice", "bio": "Reads diffs"})
	call("set_status", args{"text": "Reading"})
	call("get_agent", args{"name": "alice"})
	call("list_agents", args{"limit": 1})
	call("send_message", args{"to": "bob", "body": "Hello"})

	question := args{"to": "bob", "body": "Ready?", "timeout_seconds": 0}
	id := call("ask", question).field("id")
	bob.call("send_message", args{"to": "alice", "body": "Ready", "in_reply_to": id})
	call("wait_for_mail", args{"timeout_seconds": 0})
	call("ask", question)
	call("message_status", args{"ids": []string{id}})
	call("read_inbox", args{"unread_only": false})
	call("read_conversation", args{"name": "bob"})

	call("join_channel", args{"channel": "ops"})
	call("post", args{"channel": "ops", "body": "Going out, @bob"})
	call("list_channels", nil)
	call("read_channel", args{"channel": "ops", "unread_only": false})
	call("search", args{"text": "going"})
	call("leave_channel", args{"channel": "ops"})
	call("unregister", nil)
}

// keyPaths spells each key under a value, as in "updated.answer.text". It passes through lists,
// and leaves out the items of a MESS message, which are the sender's.
func keyPaths(prefix string, value any) (all []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			all = append(all, keyPaths(prefix, item)...)
		}
	case map[string]any:
		for key, inner := range value {
			if all = append(all, prefix+key); key != "MESS" {
				all = append(all, keyPaths(prefix+key+".", inner)...)
			}
		}
	}
	return all
}

// promisedJSONObjects lists the objects that REST and --json take and answer with, each as its
// sorted keys. It names no Go type, so types can move. That each route still answers with its
// object is checked by TestEveryRouteAnswersAsOpenAPISays.
func promisedJSONObjects(w *world) (all []string) {
	doors := []string{"internal/api", "cmd/mess-relay"}
	behind := []string{
		"mess", "relay", "relay/*", "relay/internal/journal", "relay/internal/running",
		"internal/backup", "internal/daemon/version", "internal/doctor", "internal/setup", "internal/terminal", "internal/terminal/*",
	}
	// Of what drivers hand to the relay, only a location is also a door's.
	all = []string{jsonKeys(w.structsIn("channels")["Location"])}
	for _, pattern := range slices.Concat(doors, behind) {
		dirs, err := fs.Glob(os.DirFS(moduleRoot), pattern)
		w.must(err)
		for _, dir := range dirs {
			for name, fields := range w.structsIn(dir) {
				if keys := jsonKeys(fields); keys != "" && (token.IsExported(name) || slices.Contains(doors, dir)) {
					all = append(all, keys)
				}
			}
		}
	}
	return all
}

func jsonKeys(fields []structField) string {
	var keys []string
	for _, f := range fields {
		keys = append(keys, f.jsonKey)
	}
	slices.Sort(keys)
	return strings.Join(without(keys, []string{"", "-"}), " ")
}

// withoutObjects leaves out each object whose keys are all in one of some others.
func withoutObjects(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(object string) bool {
		return slices.ContainsFunc(some, func(other string) bool { return len(without(strings.Fields(object), strings.Fields(other))) == 0 })
	})
}
