package relay_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/store/folder"
)

// mirrored is a rig whose threads are mirrored.
type mirrored struct {
	*rig
	trees relay.Trees
	// open makes the trees anew, as each start of a daemon does.
	open func() relay.Trees
}

func onDisk(r *rig) *mirrored {
	r.tenant.Folder, r.tenant.AnnounceImported = r.t.TempDir(), true
	return &mirrored{rig: r, open: func() relay.Trees {
		tree, err := folder.New(folder.Options{Dir: r.tenant.Folder})
		r.must(err)
		r.t.Cleanup(func() { _ = tree.Close() })
		return relay.Trees{Folder: tree}
	}}
}

func (m *mirrored) start() *mirrored {
	m.t.Helper()
	m.trees = m.open()
	m.rig.start()
	m.reload()
	m.settle("the files are read", func() bool { return !strings.Contains(m.problems(), "still reading") })
	return m
}

func (m *mirrored) reload() {
	m.t.Helper()
	setup := relay.Setup{Tenants: map[string]config.Tenant{"home": m.tenant}, Trees: map[string]relay.Trees{"home": m.trees}}
	if m.chat != nil {
		setup.Connections = map[string]relay.Connection{"bot": m.bot}
	}
	m.must(m.relay.Configure(setup))
}

func (m *mirrored) problems() string {
	page, err := m.agent().List(m.ctx, relay.Query{})
	m.must(err)
	return strings.Join(page.Problems, "\n")
}

func (m *mirrored) refs() (refs []string) {
	page, err := m.agent().List(m.ctx, relay.Query{Limit: 200})
	m.must(err)
	for _, v := range page.Threads {
		refs = append(refs, string(v.Thread.Ref))
	}
	slices.Sort(refs)
	return refs
}

func (m *mirrored) today(rest string) string { return mess.Day(m.clock.Now()) + "-" + rest }

func partIn(shelf, ref string) string {
	return fmt.Sprintf("state=%s/%s/000-%[2]s.messe-af.yaml", shelf, ref)
}

func (m *mirrored) text(name string) string {
	data, _ := os.ReadFile(filepath.Join(m.tenant.Folder, name))
	return string(data)
}

// written waits until a file holds a text, and returns all of it.
func (m *mirrored) written(name, text string) string {
	m.t.Helper()
	m.pass(name+" says "+text, func() bool { return strings.Contains(m.text(name), text) })
	return m.text(name)
}

func (m *mirrored) save(name, text string) {
	m.t.Helper()
	path, draft := filepath.Join(m.tenant.Folder, name), filepath.Join(m.tenant.Folder, ".draft")
	m.must(os.MkdirAll(filepath.Dir(path), 0o700))
	m.must(os.WriteFile(draft, []byte(text), 0o600))
	m.must(os.Rename(draft, path))
}

// request is a thread file as another tool writes it.
func request(ref, intent string, at time.Time) string {
	return fmt.Sprintf("ref: %s\nrequestor: claude\nstatus: pending\ncreated: %s\nintent: %s\n", ref, at.Format(time.RFC3339Nano), intent) +
		message("claude", at, "request: {intent: "+intent+"}")
}

func message(from string, at time.Time, item string) string {
	return fmt.Sprintf("---\nfrom: %s\nreceived: %s\nMESS:\n  - %s\n", from, at.Format(time.RFC3339Nano), item)
}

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
			m.settle("it is taken up with the clock still", func() bool { return m.status(ref) == mess.Completed })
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

func TestTheLoserOfTwoClaimsIsTold(t *testing.T) {
	inEachChat(t, func(r *rig) {
		m := onDisk(r).start()
		ref := m.ask("intent: Feed the cat")
		card, asked := m.delivered(ref), m.view(ref).Thread.Created
		before := m.written(partIn("received", ref), "pending")
		m.clock.Advance(time.Minute)
		m.click(m.ana, card, "Claim")
		m.written(partIn("executing", ref), "claimed")

		m.save(partIn("executing", ref), strings.Replace(before, "status: pending", "status: claimed", 1)+
			message("bo-tablet", asked.Add(time.Millisecond), "status: {code: claimed}"))
		m.told(m.ana, card, "bo-tablet claimed this before you")
		same(r, "executor", m.view(ref).Thread.Executor.ID, "bo-tablet")
		m.written(partIn("executing", ref), "executor: bo-tablet")
	})
}

func TestALostClaimShowsOnTheThreadWhileTheWinnerHasIt(t *testing.T) {
	t.Parallel()
	m := onDisk(newRig(t)).start()
	ref := m.ask("intent: Feed the cat")
	before, asked := m.written(partIn("received", ref), "pending"), m.view(ref).Thread.Created
	m.clock.Advance(time.Minute)
	m.act("ana", ref, channels.ActClaim, "")
	m.written(partIn("executing", ref), "claimed")
	m.save(partIn("executing", ref), strings.Replace(before, "status: pending", "status: claimed", 1)+
		message("bo", asked.Add(time.Millisecond), "status: {code: claimed}"))
	m.written(partIn("executing", ref), "executor: bo")
	same(m.rig, "problems", strings.Join(m.view(ref).Problems, ""), "bo claimed this before ana, in another app, so ana can leave it")
	m.act("bo", ref, channels.ActRelease, "")
	same(m.rig, "problems once it is free", len(m.view(ref).Problems), 0)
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

func TestACorrectedOutcomeIsUnreadAndSaysSo(t *testing.T) {
	t.Parallel()
	m := onDisk(newRig(t)).start()
	ref := m.ask("intent: Feed the cat")
	before, asked := m.written(partIn("received", ref), "pending"), m.view(ref).Thread.Created
	m.clock.Advance(time.Minute)
	m.send("- cancel: {re: " + ref + "}")
	m.written(partIn("canceled", ref), "cancelled")
	same(m.rig, "unread", m.view(ref).Unread, false)

	m.save(partIn("finished", ref), strings.Replace(before, "status: pending", "status: completed", 1)+
		message("bo", asked.Add(time.Millisecond), "status: {code: completed}"))
	m.settle("it is corrected", func() bool { return m.status(ref) == mess.Completed })
	v := m.view(ref)
	if !v.Unread || !strings.Contains(strings.Join(v.Problems, ""), "corrected: it had ended here as cancelled") {
		t.Fatalf("unread: %v, problems: %q", v.Unread, v.Problems)
	}
}

func TestAClaimThatWasHeardOfLateUndoesTheExpiry(t *testing.T) {
	inEachChat(t, func(r *rig) {
		m := onDisk(r).start()
		ref := m.ask("intent: Feed the cat, needed_by: " + m.clock.Now().Add(time.Hour).Format(time.RFC3339))
		m.delivered(ref)
		before, asked := m.written(partIn("received", ref), "pending"), m.view(ref).Thread.Created
		m.clock.Advance(time.Hour)
		m.written(partIn("canceled", ref), "expired")

		m.save(partIn("executing", ref), strings.Replace(before, "status: pending", "status: claimed", 1)+
			message("bo", asked.Add(time.Minute), "status: {code: claimed}"))
		m.pass("the expired copy is gone", func() bool { return m.text(partIn("canceled", ref)) == "" })
		same(r, "status", m.status(ref), mess.Claimed)
		same(r, "the card has buttons again", len(m.delivered(ref).Buttons) > 0, true)
		m.save(partIn("executing", ref), m.text(partIn("executing", ref))+"---\nMESS: [status: completed]\n")
		m.written(partIn("finished", ref), "status: completed")
	})
}

func TestTwoThreadsWithOneRefStayApart(t *testing.T) {
	t.Parallel()
	m := onDisk(newRig(t)).start()
	ref := m.ask("intent: Ours")
	m.written(partIn("received", ref), "Ours")
	theirs := request(ref, "Theirs", m.clock.Now().Add(time.Second))
	m.save(partIn("received", ref), theirs)

	ours := partIn("received", ref+"-"+m.view(ref).Thread.Identity()[:4])
	m.written(ours, "Ours")
	refs := m.refs()
	same(m.rig, "our ref names", m.view(ref).Thread.Intent, "Ours")
	same(m.rig, "the suffixed ref names", m.view(refs[1]).Thread.Intent, "Theirs")
	same(m.rig, "their file", m.text(partIn("received", ref)), theirs)

	m.act("ana", refs[1], channels.ActDone, "Theirs is done")
	m.written(partIn("finished", ref), "Theirs is done")
	m.stop()
	m.save(ours, m.text(ours)+"---\nMESS: [status: declined]\n")
	m.start()
	m.settle("the edit reaches ours", func() bool { return m.status(ref) == mess.Declined })
	same(m.rig, "threads", len(m.refs()), 2)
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
	m.settle("it is reported", func() bool { return strings.Contains(m.problems(), where) })

	m.act("ana", ref, channels.ActDone, "Did the first")
	m.act("ana", other, channels.ActDone, "Did the second")
	m.written(partIn("finished", other), "Did the second")
	m.stop()
	m.start()
	same(m.rig, "the damaged file", m.text(file), damaged)
	health, err := m.agent().Health(m.ctx)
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
		catalog, err := m.agent().Catalog(m.ctx)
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

func noisyPhoto(side int) []byte {
	picture := image.NewRGBA(image.Rect(0, 0, side, side))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix)
	var data bytes.Buffer
	_ = png.Encode(&data, picture)
	return data.Bytes()
}

func (m *mirrored) answerWith(ref, name string, data []byte) {
	m.t.Helper()
	file, err := m.person("ana").Upload(m.ctx, name, bytes.NewReader(data))
	m.must(err)
	_, err = m.person("ana").Act(m.ctx, relay.Action{Ref: ref, Action: channels.ActDone, Files: []mess.Attachment{file}})
	m.must(err)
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
		c, err := m.agent().Catalog(m.ctx)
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
	c, err := m.agent().Catalog(m.ctx)
	m.must(err)
	same(m.rig, "in the catalog too", strings.Contains(fmt.Sprint(c.Problems), "bad.yaml: line 1"), true)

	m.tenant.Capabilities = t.TempDir()
	m.must(os.WriteFile(filepath.Join(m.tenant.Capabilities, "own.yaml"), []byte("id: own"), 0o600))
	m.reload()
	same(m.rig, "with a folder of their own", listed(), "[{own  []}] 1")
}
