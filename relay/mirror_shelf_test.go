package relay_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/internal/testing/sim/githubsim"
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

// endedThread is the file of a thread that was completed with a secret.
func endedThread(ref string, at time.Time) string {
	return strings.Replace(request(ref, "Shut the door", at), "pending", "completed", 1) +
		message("ana", at.Add(time.Minute), "response: hunter2\n  - status: completed")
}

func (m *mirrored) shelved(day time.Time) bool {
	state, err := m.store.State(m.ctx, "home", "mirror/")
	m.must(err)
	return strings.Contains(fmt.Sprint(slices.Collect(maps.Keys(state))), "/shelf/"+mess.Day(day))
}

func TestShelvedThreadsAreStillMirrored(t *testing.T) {
	t.Parallel()
	m := onDisk(newRig(t))
	long := m.clock.Now().AddDate(0, 0, -30)
	at := func(day int) time.Time { return long.AddDate(0, 0, day) }
	ref := func(day int) string { return mess.Day(at(day)) + "-001" }
	file := func(day int) string { return partIn("finished", ref(day)) }
	saveOld := func(name, text string) {
		m.save(name, text)
		m.must(os.Chtimes(filepath.Join(m.tenant.Folder, name), time.Unix(1, 0), time.Unix(1, 0)))
	}
	const edited, deleted, erased, editedOff, deletedOff, stillOpen, days = 0, 1, 2, 3, 4, 5, 6
	for day := range days {
		saveOld(file(day), endedThread(ref(day), at(day)))
	}
	open := mess.Day(at(stillOpen)) + "-002"
	saveOld(partIn("received", open), request(open, "Feed the cat", at(stillOpen)))
	// Entries that hold no thread make a folder large at little cost.
	for i := range 2001 {
		m.must(os.WriteFile(filepath.Join(m.tenant.Folder, "state=received", fmt.Sprint("other", i)), nil, 0o600))
	}
	shelved := func(day int) bool { return m.shelved(at(day)) }
	m.start()
	m.poll("the old days are shelved", time.Minute, func() bool { return shelved(edited) && shelved(stillOpen) })

	reply := message("ana", m.clock.Now(), "response: Mind the step")
	heard := func(day int) func() bool {
		return func() bool { return len(m.view(ref(day)).Thread.Messages) == 3 }
	}
	m.save(file(edited), m.text(file(edited))+reply)
	m.pass("an edit is taken up", heard(edited))
	// In one step, or the mirror might write into the directory while it is being emptied.
	m.must(os.Rename(filepath.Dir(filepath.Join(m.tenant.Folder, file(deleted))), filepath.Join(t.TempDir(), "trash")))
	m.written(file(deleted), "hunter2")
	_, err := ops.Erase.Call(m.ctx, m.owner(), admin.Erasure{Ref: ref(erased)})
	m.must(err)
	same(m.rig, "the erased words", strings.Contains(m.written(file(erased), "[erased]"), "hunter2"), false)
	m.act("ana", open, channels.ActDone, "")
	m.written(partIn("finished", open), "status: completed")
	same(m.rig, "the other days are still shelved", shelved(editedOff) && shelved(deletedOff), true)

	m.stop()
	m.save(file(editedOff), m.text(file(editedOff))+reply)
	m.must(os.RemoveAll(filepath.Dir(filepath.Join(m.tenant.Folder, file(deletedOff)))))
	m.start()
	m.pass("an edit from meanwhile is taken up", heard(editedOff))
	m.written(file(deletedOff), "hunter2")
	ended, err := os.ReadDir(filepath.Join(m.tenant.Folder, "state=finished"))
	m.must(err)
	same(m.rig, "directories", len(ended), days+1)
	same(m.rig, "threads", len(m.refs()), days+1)
}

func TestARepositorysThreadsAreShelvedAsTheyAge(t *testing.T) {
	t.Parallel()
	h := onGitHub(t, githubsim.Options{})
	const edited, deleted, erased, untouched, days = 0, 1, 2, 3, 4
	first, files := h.clock.Now().AddDate(0, 0, -days), map[string]string{}
	at := func(day int) time.Time { return first.AddDate(0, 0, day) }
	ref := func(day int) string { return mess.Day(at(day)) + "-001" }
	file := func(day int) string { return "exchange/" + partIn("finished", ref(day)) }
	for day := range days {
		files[file(day)] = endedThread(ref(day), at(day))
	}
	for i := range 2001 {
		files[fmt.Sprint("exchange/state=received/other", i)] = ""
	}
	h.hub.Commit(githubsim.Change{Write: files})
	h.start()
	h.rests()
	same(h.rig, "a recent day is shelved", h.shelved(at(edited)), false)
	h.poll("the days are shelved", 6*time.Hour, func() bool { return h.shelved(at(untouched)) })

	h.stop()
	h.hub.Commit(githubsim.Change{
		Write:  map[string]string{file(edited): files[file(edited)] + message("ana", h.clock.Now(), "response: Mind the step")},
		Delete: []string{file(deleted)},
	})
	h.hub.ResetCounts()
	h.start()
	h.pass("the edit is taken up", func() bool { return strings.Contains(h.said(ref(edited)), "Mind the step") })
	h.pushed("finished", ref(deleted), "hunter2")
	same(h.rig, "files read", h.hub.Counts().ByKind[githubsim.GetBlob], 1)
	_, err := ops.Erase.Call(h.ctx, h.owner(), admin.Erasure{Ref: ref(erased)})
	h.must(err)
	h.pushed("finished", ref(erased), "[erased]")
	same(h.rig, "the last day is still shelved", h.shelved(at(untouched)), true)
	same(h.rig, "files, with the README", len(h.hub.Files()), len(files)+1)
}
