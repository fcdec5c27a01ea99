package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func TestLocalModeTakesUpAReplyTypedIntoTheFile(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		a := r.agent()
		ref := a.ask("Is the shed locked?")
		r.card(ref)
		waited := a.beginWait(ref)
		file := threadFile("received", ref)
		typed := r.onDisk(file, "pending") + "---\nfrom: bo\nMESS:\n  - response: Locked and bolted\n  - status: completed\n"
		r.must(os.WriteFile(filepath.Join(r.dir, file), []byte(strings.ReplaceAll(typed, "\n", "\r\n")), 0o600))
		waited().has("completed", "Locked and bolted")
		contains(r.t, r.finalCard(ref).Text, "bo")
		r.onDisk(threadFile("finished", ref), "executor: bo")
	})
}

func TestCatalogResultsNameAFileThatDoesNotRead(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	w := newWorld(t, "MESS_CAPABILITIES_DIR="+dir)
	w.must(os.WriteFile(filepath.Join(dir, "home.yaml"), []byte("id: water\ndescription: a: b\n"), 0o600))
	a := w.agent()
	a.call("mess_capabilities", args{}).has("home.yaml", "line 2")
	a.call("mess", args{"message": "query: {type: capabilities, filter: {tags: Security}}"}).has("home.yaml", "check-door")
	a.call("mess", args{"message": "query: {type: status, filter: {re: nothing}}"}).has("nothing not found")
}

func TestTheSamplesOpenAsExpected(t *testing.T) {
	t.Parallel()
	shared := os.Getenv("MESS_TEST_SHARED")
	if shared == "" {
		t.Skip("MESS_TEST_SHARED does not name the folder of samples")
	}
	type file struct {
		SHA256 string
		Size   int64
	}
	var samples []struct {
		Ref, Status, Intent, Executor string
		Messages                      int
		Texts                         []string
		Attachments                   []file
	}
	w := newWorld(t)
	expected, err := os.ReadFile(filepath.Join(shared, "samples", "expected.json"))
	w.must(err)
	w.must(json.Unmarshal(expected, &samples))
	original := filepath.Join(shared, "samples", "exchange")
	w.must(os.CopyFS(w.dir, os.DirFS(original)))
	daemon := w.serve()
	w.eventually("all are read", func() bool { return len(w.threads(requests.Query{})) == len(samples) })

	for _, want := range samples {
		v, err := ops.Get.Call(w.ctx, w.owner(), requests.Lookup{Ref: want.Ref})
		w.must(err)
		got, said := v.Thread, ""
		for _, m := range got.Messages {
			said += mess.Words(m.Content())
		}
		contains(t, said, want.Texts...)
		var files []file
		for _, a := range got.Attachments {
			content, err := ops.Open.Call(w.ctx, w.owner(), requests.File{Ref: want.Ref, Name: a.Name})
			w.must(err)
			data, err := io.ReadAll(content)
			w.must(err)
			w.must(content.Close())
			files = append(files, file{fmt.Sprintf("%x", sha256.Sum256(data)), int64(len(data))})
		}
		if string(got.Status) != want.Status || got.Intent != want.Intent || got.Executor.ID != want.Executor ||
			len(got.Messages) != want.Messages || !slices.Equal(files, want.Attachments) || v.Unread || len(v.Problems) > 0 {
			t.Errorf("got %+v with %d messages, %v and %q; want %+v", got.Envelope, len(got.Messages), files, v.Problems, want)
		}
	}
	w.succeeds("stop")
	daemon.wait()
	if !maps.Equal(w.threadFiles(w.dir), w.threadFiles(original)) {
		t.Error("reading the samples changed their files")
	}
}
