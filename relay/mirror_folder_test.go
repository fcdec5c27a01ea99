package relay_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/ops"
)

func TestWhatIsTypedIntoAFileIsTakenUp(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]func(string) string{
		"a reply":               func(s string) string { return s + "---\nMESS:\n  - response: It is shut\n  - status: completed\n" },
		"in the request's list": func(s string) string { return s + "  - response: It is shut\n  - status: completed\n" },
		"the envelope alone":    func(s string) string { return strings.Replace(s, "status: pending", "status: Completed", 1) },
		"beside a mended request": func(s string) string {
			return strings.ReplaceAll(s, "dor", "door") + "---\nMESS: [status: completed]\n"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := onDisk(newRig(t)).start()
			ref := m.ask("intent: Shut the dor")
			m.save(partIn("received", ref), edit(m.written(partIn("received", ref), "pending")))
			m.pass("it is taken up", func() bool { return m.status(ref) == mess.Completed })
			same(m.rig, "unread", m.view(ref).Unread, true)
			m.written(partIn("finished", ref), "status: completed")
			same(m.rig, "the old file", m.text(partIn("received", ref)), "")
			same(m.rig, "threads", len(m.refs()), 1)
			same(m.rig, "messages", len(m.view(ref).Thread.Messages), 2)
		})
	}
}

func TestAnEditorThatSavesToTheOldPlaceLosesNothing(t *testing.T) {
	t.Parallel()
	m := onDisk(newRig(t)).start()
	ref := m.ask("intent: Shut the door")
	opened := m.written(partIn("received", ref), "pending")
	m.act("ana", ref, channels.ActClaim, "")
	m.written(partIn("executing", ref), "claimed")
	m.save(partIn("received", ref), opened+"---\nMESS: [response: Mind the step]\n")
	m.written(partIn("executing", ref), "Mind the step")
	m.pass("the spare copy is gone", func() bool { return m.text(partIn("received", ref)) == "" })
	same(m.rig, "status", m.status(ref), mess.Claimed)
}

func TestARequestFromAFileWaitsForWhatItDependsOn(t *testing.T) {
	inEachChat(t, func(r *rig) {
		m := onDisk(r)
		file := func(serial, id, needs string) string {
			ref := m.today(serial)
			m.save(partIn("received", ref), "ref: "+ref+"\n"+
				message("claude", m.clock.Now(), "request: {id: "+id+", intent: Do "+id+", constraints: {depends_on: ["+needs+"]}}"))
			return ref
		}
		paint, buy := file("001", "paint", "buy"), file("002", "buy", "unheard-of")
		dry, egg, hen := file("003", "dry", paint), file("004", "egg", "hen"), file("005", "hen", "egg")
		m.start()
		m.delivered(buy)
		m.pass("one of a circle has a card", func() bool { return m.isDelivered(egg) != m.isDelivered(hen) })
		same(r, "withheld", m.view(paint).Withheld, "until the end of "+buy)
		same(r, "cards of what waits", len(m.view(paint).Deliveries)+len(m.view(dry).Deliveries), 0)

		m.act("ana", buy, channels.ActDone, "")
		m.delivered(paint)
		m.send("- cancel: {re: " + paint + "}")
		m.written(partIn("canceled", dry), "It depends on "+paint)
		m.written(partIn("canceled", file("006", "admire", "dry")), "It depends on "+dry)
	})
}

func TestTwoRelaysThatCountOneRequestComeToRest(t *testing.T) {
	t.Parallel()
	m := onDisk(newRig(t)).start()
	ref := m.today("001")
	asked := "ref: " + ref + "\n" + message("scout", m.clock.Now(), "request: {intent: Sell, approvals: 1}") + "mess_relay: {terms: {approvals: 1}}\n"
	m.save(partIn("received", ref), asked)
	m.pass("it is taken", func() bool { return len(m.refs()) == 1 })
	theirs := "status: completed\n" + asked + message("bo", m.clock.Now().Add(time.Second), "approval: approved\n  - status: completed") + "mess_relay: {vote: approved}\n"
	m.save(partIn("received", ref), theirs)
	m.written(partIn("received", ref), "ignored: true")

	m.save(partIn("received", ref), theirs)
	for _, later := range []string{m.today("002"), m.today("003")} {
		m.save(partIn("received", later), request(later, "Look", m.clock.Now()))
		m.pass("the folder is read", func() bool { return slices.Contains(m.refs(), later) })
		m.written(partIn("received", m.ask("intent: After "+later)), "pending")
	}
	same(m.rig, "their file", m.text(partIn("received", ref)), theirs)
	same(m.rig, "our count", m.status(ref), mess.Pending)
}

func TestADamagedFileIsLeftAloneAndADeletedOneComesBack(t *testing.T) {
	t.Parallel()
	m := onDisk(newRig(t)).start()
	ref, other := m.ask("intent: First"), m.ask("intent: Second")
	file := partIn("received", ref)
	m.written(file, "First")
	const damaged = "ref: x\nstatus: pending\nintent: a: b\n"
	m.save(file, damaged)
	where := filepath.Join(m.tenant.Folder, file) + ": not valid YAML (line 3"
	m.pass("it is reported", func() bool { return strings.Contains(m.problems(), where) })

	m.act("ana", ref, channels.ActDone, "Did the first")
	m.act("ana", other, channels.ActDone, "Did the second")
	m.written(partIn("finished", other), "Did the second")
	m.stop()
	m.start()
	same(m.rig, "the damaged file", m.text(file), damaged)
	health, err := ops.Health.Call(m.ctx, m.agent(), struct{}{})
	m.must(err)
	same(m.rig, "health names it", strings.Contains(fmt.Sprint(health.Mirrors), where), true)
	same(m.rig, "its thread names it", strings.Contains(fmt.Sprint(m.view(ref).Problems), where), true)

	m.must(os.Remove(filepath.Join(m.tenant.Folder, file)))
	m.written(partIn("finished", ref), "Did the first")
	m.stop()
	m.must(os.RemoveAll(filepath.Join(m.tenant.Folder, "state=finished")))
	m.start()
	m.written(partIn("finished", other), "Did the second")
	same(m.rig, "problems", m.problems(), "")
}

func TestWhichImportedRequestsGetCards(t *testing.T) {
	inEachChat(t, func(r *rig) {
		m := onDisk(r)
		now, fresh, stale := m.clock.Now(), m.today("007"), "2020-01-01-001"
		m.save(partIn("received", fresh), request(fresh, "Fresh", now.Add(-time.Hour)))
		m.save(partIn("received", stale), request(stale, "Stale", now.Add(-25*time.Hour)))
		m.save("finished/2020-01-01-002.messe-af.yaml", strings.Replace(request("2020-01-01-002", "Done", now), "pending", "completed", 1)+
			message("bo", now, "config: {executor: {id: intruder}}"))
		m.save(partIn("canceled", m.today("011")), "{")
		m.start()
		m.delivered(fresh)
		same(r, "history is read", m.view("2020-01-01-002").Unread, false)
		same(r, "the next ref", m.ask("intent: Ours"), m.today("012"))
		m.written(partIn("received", m.today("012")), "origin: ")
		catalog, err := ops.Catalog.Call(m.ctx, m.agent(), struct{}{})
		m.must(err)
		same(r, "executors from a config item", len(catalog.Executors), 0)

		late, elsewhere, unwanted := "2020-01-01-003", m.today("020"), m.today("021")
		m.save(partIn("received", late), request(late, "Late", now.Add(-25*time.Hour)))
		m.save(partIn("received", elsewhere), "mess_relay: {origin: abcd}\n"+request(elsewhere, "Elsewhere", now))
		m.settle("they are read", func() bool { return len(m.refs()) == 6 })
		m.delivered(late)
		m.tenant.AnnounceImported = false
		m.reload()
		m.save(partIn("received", unwanted), request(unwanted, "Unwanted", now))
		m.settle("it is read", func() bool { return len(m.refs()) == 7 })
		for _, ref := range []string{stale, elsewhere, unwanted} {
			same(r, "cards of "+ref, len(m.view(ref).Deliveries), 0)
		}
	})
}

func TestAnOlderFolderIsCarriedOn(t *testing.T) {
	t.Parallel()
	m := onDisk(newRig(t))
	const ref, old = "2020-01-01-001", "received/2020-01-01-001.messe-af"
	m.save(old, request(ref, "Old", m.clock.Now()))
	m.start()
	m.act("ana", ref, channels.ActDone, "At last")
	m.written(partIn("finished", ref), "At last")
	m.pass("the old file is gone", func() bool { return m.text(old) == "" })
}

func TestABigPhotoGetsACopyAndReadsBackAsOne(t *testing.T) {
	t.Parallel()
	m := onDisk(newRig(t)).start()
	ref, photo := m.ask("intent: Photograph the meter"), noisyPhoto(480)
	m.answerWith(ref, "meter.png", photo)
	m.written(partIn("finished", ref), "data:image/jpeg;base64,")
	beside := "state=finished/" + ref + "/att-001-image-meter.png"
	same(m.rig, "the original is beside it", m.text(beside) == string(photo), true)
	m.must(os.Remove(filepath.Join(m.tenant.Folder, beside)))
	m.pass("the original is back", func() bool { return m.text(beside) == string(photo) })
	m.stop()

	other := onDisk(newRig(t))
	other.tenant.Folder = m.tenant.Folder
	other.start()
	same(m.rig, "attachments", fmt.Sprint(other.view(ref).Thread.Attachments), fmt.Sprint(m.start().view(ref).Thread.Attachments))
}

func TestTheCatalogComesFromFiles(t *testing.T) {
	t.Parallel()
	m := onDisk(newRig(t)).start()
	listed := func() string {
		c, err := ops.Catalog.Call(m.ctx, m.agent(), struct{}{})
		m.must(err)
		if c.BuiltIn {
			return "built in"
		}
		return fmt.Sprint(c.Capabilities, len(c.Executors))
	}
	same(m.rig, "without files", listed(), "built in")
	m.save("capabilities/_draft.yaml", "id: draft")
	m.save("capabilities/bad.yaml", "description: no id")
	m.save("capabilities/home.yaml", "id: water\ndescription: Water\n---\nid: feed\ndescription: Feed")
	m.save("executors/bo.yml", "executor_id: bo")
	m.settle("they are read", func() bool { return listed() == "[{feed Feed []} {water Water []}] 1" })
	same(m.rig, "the bad one is named", strings.Contains(m.problems(), "bad.yaml: line 1"), true)
	c, err := ops.Catalog.Call(m.ctx, m.agent(), struct{}{})
	m.must(err)
	same(m.rig, "in the catalog too", strings.Contains(fmt.Sprint(c.Problems), "bad.yaml: line 1"), true)

	m.tenant.Capabilities = t.TempDir()
	m.must(os.WriteFile(filepath.Join(m.tenant.Capabilities, "own.yaml"), []byte("id: own"), 0o600))
	m.reload()
	same(m.rig, "with a folder of their own", listed(), "[{own  []}] 1")
}
