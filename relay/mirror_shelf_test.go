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
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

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
		ended := strings.Replace(request(ref(day), "Shut the door", at(day)), "pending", "completed", 1)
		saveOld(file(day), ended+message("ana", at(day).Add(time.Minute), "response: hunter2\n  - status: completed"))
	}
	open := mess.Day(at(stillOpen)) + "-002"
	saveOld(partIn("received", open), request(open, "Feed the cat", at(stillOpen)))
	// Entries that hold no thread make a folder large at little cost.
	for i := range 2001 {
		m.must(os.WriteFile(filepath.Join(m.tenant.Folder, "state=received", fmt.Sprint("other", i)), nil, 0o600))
	}
	shelved := func(day int) bool {
		state, err := m.store.State(m.ctx, "home", "mirror/")
		m.must(err)
		return strings.Contains(fmt.Sprint(slices.Collect(maps.Keys(state))), "/shelf/"+mess.Day(at(day)))
	}
	m.start()
	m.pass("the old days are shelved", func() bool { return shelved(edited) && shelved(stillOpen) })

	reply := message("ana", m.clock.Now(), "response: Mind the step")
	heard := func(day int) func() bool {
		return func() bool { return len(m.view(ref(day)).Thread.Messages) == 3 }
	}
	m.save(file(edited), m.text(file(edited))+reply)
	m.pass("an edit is taken up", heard(edited))
	m.must(os.RemoveAll(filepath.Dir(filepath.Join(m.tenant.Folder, file(deleted)))))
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
