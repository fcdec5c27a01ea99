package mess

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func summary(t Thread) []any {
	return []any{t.Status, t.Executor.ID, slices.Sorted(slices.Values(identities(t)))}
}

// scribble adds what a tool without rules might, and leaves any envelope.
func scribble(t *rapid.T, thread Thread) Thread {
	for range rapid.IntRange(0, 3).Draw(t, "scribbles") {
		m := says(anyActor.Draw(t, "from"), rapid.IntRange(-1, 9).Draw(t, "at"), anyItems.Draw(t, "says"))
		m.ID = thread.nextMessageID(m)
		thread = thread.record(m)
		thread.Status = rapid.SampledFrom([]Status{thread.Status, thread.Status, Claimed, Completed, Failed}).Draw(t, "envelope")
	}
	return thread
}

func TestMergeIsCommutativeAndIdempotent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := scribble(t, grow(t, asked("Look")))
		a, b := scribble(t, grow(t, base)), scribble(t, grow(t, base))
		merged := Merge(a, b).Thread
		same(t, summary(Merge(b, a).Thread), summary(merged))
		same(t, merged.Identity(), base.Identity())
		for _, again := range []Thread{a, b, merged} {
			result := Merge(merged, again)
			same(t, result, Merged{Thread: merged, Behind: result.Behind})
		}
		for _, m := range slices.Concat(a.Messages, b.Messages) {
			same(t, slices.Contains(identities(merged), m.Identity()), true)
		}
		ids := map[string]string{}
		for _, m := range merged.Messages {
			ids[m.ID] = m.Identity()
		}
		same(t, len(ids), len(merged.Messages))
		for _, m := range a.Messages {
			same(t, ids[m.ID], m.Identity())
		}
	})
}

func TestThreeRelaysEndAlike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := grow(t, asked("Look"))
		a, b, c := grow(t, base), grow(t, base), grow(t, base)
		merged := Merge(Merge(a, b).Thread, c).Thread
		same(t, summary(Merge(a, Merge(c, b).Thread).Thread), summary(merged))
		_, ended := merged.Outcome()
		same(t, []bool{ended, merged.Status.Final()}, slices.Repeat([]bool{a.Status.Final() || b.Status.Final() || c.Status.Final()}, 2))
	})
}

func TestTheEarlierClaimWinsAndTheLoserIsNamed(t *testing.T) {
	early, late := then(asked("Look"), says(ana, 1, "status: claimed")), then(asked("Look"), says(bo, 2, "status: claimed"))
	for _, merged := range []Merged{Merge(early, late), Merge(late, early)} {
		same(t, []any{merged.Thread.Executor, merged.LostClaim, merged.New[0].ID, merged.Behind}, []any{ana, []Actor{bo}, "claim-002", true})
	}
	handedOver := then(early, says(ana, 2, "status: pending"), says(bo, 3, "status: claimed"))
	merged := Merge(early, handedOver)
	same(t, merged, Merged{Thread: handedOver, New: handedOver.Messages[2:], Changed: true})
}

func TestTheEarlierEndingWins(t *testing.T) {
	done, cancelled := then(asked("Look"), says(ana, 1, "status: completed")), then(asked("Look"), says(agent, 2, "cancel: Late"))
	merged := Merge(cancelled, done)
	outcome, _ := merged.Thread.Outcome()
	same(t, []any{merged.Thread.Status, merged.Corrected, outcome.From, len(merged.Thread.Messages)}, []any{Completed, true, ana, 3})
	same(t, Merge(done, cancelled).Corrected, false)
}

func TestAThreadThatCameReopenedStaysOpen(t *testing.T) {
	reopened := asked("Look").record(says(ana, 1, "status: declined")).record(says(bo, 2, "status: claimed"))
	reopened.Status, reopened.Executor = Claimed, bo
	same(t, Merge(reopened, then(reopened, says(bo, 3, "status: completed"))).Thread.Status, Completed)

	again, _ := Merge(reopened, then(reopened, says(bo, 3, "status: declined"))).Thread.Outcome()
	same(t, again.From, bo)

	// One that had ended here does not open again.
	same(t, Merge(then(asked("Look"), says(ana, 1, "status: declined")), reopened).Thread.Status, Declined)
}

func TestAttachmentsKeepTheirNames(t *testing.T) {
	store := blobs{}
	ours, theirs := withFiles(store, png(1, "a")), withFiles(store, png(1, "b"))
	theirs.Messages[1].From = bo
	merged := Merge(ours, theirs)
	same(t, merged.Thread.Attachments[0], ours.Attachments[0])
	added := merged.Thread.filesOf(merged.New[0].Items)[0]
	same(t, []string{added.Name, added.SHA256}, []string{"att-002-image-door.png", theirs.Attachments[0].SHA256})
}

func TestAFileThatArrivesLateIsTakenUp(t *testing.T) {
	text := foreign + "  - response: [{image: {file: att-001-image-a.png}}]\n"
	whole := must(DecodeThread(oneFile(text), DecodeOptions{Beside: func(string) (Attachment, bool) { return detect(png(1, "a")), true }})).Thread
	same(t, Merge(decoded(text), whole), Merged{Thread: whole, Changed: true})
}

func TestAStatusTypedIntoTheEnvelope(t *testing.T) {
	ours := then(asked("Look"), says(ana, 1, "status: claimed"))
	for _, status := range []Status{Completed, Cancelled, Pending} {
		file := decoded(strings.Replace(encoded(ours), "status: claimed", "status: "+string(status), 1))
		theirs, typed := file.WithTypedStatus(minute(9))
		merged := Merge(ours, theirs)
		same(t, []any{typed, merged.Thread.Status, len(merged.New), merged.New[0].From, merged.New[0].Received}, []any{true, status, 1, ana, minute(9)})

		readAgain, _ := file.WithTypedStatus(minute(20))
		same(t, Merge(merged.Thread, readAgain).Changed, false)
	}
}

func TestAMessageTypedAtTheEnd(t *testing.T) {
	ours := asked("Look")
	for _, typed := range []string{
		"MESS:\n  - response: It is shut\n  - status: Completed", "response: It is shut\nstatus: completed", "- It is shut\n- status: completed",
	} {
		text := encoded(ours) + "---\n" + typed
		theirs, typedStatus := decodedAt(text, minute(5)).WithTypedStatus(minute(5))
		merged := Merge(ours, theirs).Thread
		outcome, _ := merged.Outcome()
		same(t, []any{typedStatus, merged.Status, outcome.From, outcome.Received, Words(outcome.Content())}, []any{false, Completed, typist, minute(5), "It is shut"})

		// The editor saves its old text again, after we have rewritten the file.
		same(t, Merge(decoded(encoded(merged)), decodedAt(text, minute(8))).Changed, false)
	}
}

func TestAnEnvelopeLeftBehindIsNotATypedStatus(t *testing.T) {
	ours := asked("Look")
	theirs, typed := decoded(encoded(ours) + "---\n{from: ana, received: 2026-03-14 12:05, MESS: [status: completed]}").WithTypedStatus(minute(9))
	same(t, []any{typed, Merge(ours, theirs).Thread.Status}, []any{false, Completed})
}

func TestEditedWordsAreNotLost(t *testing.T) {
	ours := then(asked("Look"), says(ana, 1, "response: [{text: Shut}]"))
	merged := Merge(ours, decoded(strings.Replace(encoded(ours), "- Shut", "- Open", 1)))
	same(t, []any{len(merged.Thread.Messages), Words(merged.New[0].Content()), merged.New[0].ID}, []any{3, "Open", "response-002"})
}

func TestIdentityTellsThreadsApart(t *testing.T) {
	for _, first := range []Message{says(agent, 0, "request: Listen"), says(agent, 1, "request: Look"), says(ana, 0, "request: Look")} {
		if Open("2026-03-14-001", first).Identity() == asked("Look").Identity() {
			t.Errorf("%+v passes for another request", first)
		}
	}
	same(t, asked("{intent: Look, n: 007, at: 2026-03-14, context: [json: 1.10]}").Identity(),
		asked("{at: '2026-03-14T00:00:00.000Z', intent: Look, n: 7, context: [json: 1.1], response_hint: []}").Identity())
}

func TestTwoRelaysAgreeThatAForgedGoAheadDoesNotCount(t *testing.T) {
	home := then(asked("{intent: Fell it, confirm_before: true}"), says(ana, 1, "status: needs_confirmation"))
	away := then(home, says(agent, 2, "reply: {confirm: true}"), says(ana, 3, "status: completed"))
	merged := Merge(home, decoded(encoded(away)).WithGoAheadsOf(home))
	same(t, []any{merged.Thread.Status, merged.Behind}, []any{NeedsConfirmation, true})
	home = merged.Thread

	merged = Merge(away, decoded(encoded(home)))
	same(t, []any{merged.Thread.Status, merged.Behind}, []any{NeedsConfirmation, false})

	home = then(home, says(agent, 4, "reply: {confirm: true}"))
	merged = Merge(home, away.WithGoAheadsOf(home))
	same(t, []any{merged.Changed, merged.Thread.Status}, []any{false, Claimed})
}
