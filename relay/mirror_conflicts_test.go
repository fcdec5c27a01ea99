package relay_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/mess"
)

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
		m.pass("the earlier claim stands", func() bool { return m.view(ref).Thread.Executor.ID == "bo-tablet" && m.isDelivered(ref) })
		m.told(m.ana, card, "bo-tablet claimed this before you")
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

	var ours string
	m.pass("ours is written under another name", func() bool {
		found, _ := filepath.Glob(filepath.Join(m.tenant.Folder, "state=received", ref+"-????"))
		if len(found) == 1 {
			ours = partIn("received", filepath.Base(found[0]))
		}
		return ours != ""
	})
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
