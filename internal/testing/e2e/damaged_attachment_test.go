package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"messrelay/config"
	"messrelay/internal/testing/pgtest"
	"messrelay/mess"
)

// spoilAttachment changes the stored bytes of a file, in PostgreSQL if there is a URL.
func (w *world) spoilAttachment(url, content, spoiled string) {
	if url != "" {
		w.must(pgtest.Exec(url, fmt.Sprintf(`UPDATE chunks SET data = '%s' WHERE data = '%s'`, spoiled, content)))
		return
	}
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	w.must(os.WriteFile(filepath.Join(config.RelayDir(w.dir), "blobs", "default", hash), []byte(spoiled), 0o600))
}

func TestAChangedAttachmentIsNotServed(t *testing.T) {
	t.Parallel()
	for name, url := range map[string]string{"bbolt": "", "PostgreSQL": pgtest.Start(t).NewDatabase(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "MESS_STORE="+url)
			a, dose := w.agent(), w.put("dose.txt", "Take 5 mg")
			ref := a.ask("What is the dose?")
			w.succeeds("done", ref, "--file", dose)
			file := keptThreads(w)[mess.Ref(ref)].Attachments[0].Name
			fetch := args{"uri": "content://" + ref + "/" + file}
			w.spoilAttachment(url, "Take 5 mg", "Take 9 mg")

			contains(t, a.refused("mess_fetch", fetch), "is damaged")
			w.failsWith("is damaged", "show", ref, "--save", t.TempDir())
			w.failsWith("is damaged", "backup", filepath.Join(t.TempDir(), "backup"))
			omits(t, fmt.Sprint(w.exportedFiles()), "Take 9 mg")
			contains(t, w.log(), "an attachment has changed")

			w.succeeds("done", a.ask("Send it again"), "--file", dose)
			a.call("mess_fetch", fetch).has("Take 5 mg")
		})
	}
}

func TestAChangedAttachmentIsNamedInChatAndNotPosted(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		r.chat.SetBotAccess(r.chat.Channel(), false)
		c := &talk{room: r, ref: r.post("Is this right?", "--file", r.put("dose.txt", "Take 5 mg"))}
		r.succeeds("stop")
		r.spoilAttachment("", "Take 5 mg", "Take 9 mg")
		r.chat.SetBotAccess(r.chat.Channel(), true)
		r.serve()

		if note := c.note("can't show it here."); len(note.Files)+len(c.shows().Files) > 0 {
			t.Errorf("a file was posted with %q", note.Text)
		}
	})
}

func TestAChangedAttachmentComesBackFromTheMirror(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	a := w.agent()
	// The first is embedded in the thread file, and the second lies beside it.
	for _, content := range []string{string(smallPNG("dose.png").Data), strings.Repeat("Take 5 mg\n", 80_000)} {
		ref := a.ask(fmt.Sprint("What is the dose? ", len(content)))
		w.succeeds("done", ref, "--file", w.put("dose", content))
		w.onDisk(threadFile("finished", ref), "att-001")
		w.spoilAttachment("", content, "Take 9 mg")

		a.call("mess_answer", args{"ref": ref, "answer": "Thank you"})
		w.onDisk(threadFile("finished", ref), "Thank you")
		w.succeeds("show", ref, "--save", "saved")
		if name := keptThreads(w)[mess.Ref(ref)].Attachments[0].Name; w.contents("saved/"+name) != content {
			t.Errorf("%s is not what was sent", name)
		}
	}
}
