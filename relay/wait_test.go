package relay_test

import (
	"context"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// now says what a wait would return without blocking.
func (r *rig) now(s *relay.Session, w requests.Wait) requests.Waited {
	r.t.Helper()
	waited, err := ops.Wait.Call(r.ctx, s, w)
	r.must(err)
	return waited
}

func (r *rig) beginWait(s *relay.Session, w requests.Wait) func() (requests.Waited, error) {
	var waited requests.Waited
	done := make(chan error, 1)
	w.Timeout = time.Hour
	go func() {
		var err error
		waited, err = ops.Wait.Call(r.ctx, s, w)
		done <- err
	}()
	return func() (requests.Waited, error) {
		err := <-done
		return waited, err
	}
}

func TestWhatEndsAWaitOnARef(t *testing.T) {
	r := newRig(t).start()
	ref := r.ask("intent: Closed?")
	blocks := func(w requests.Wait) bool {
		w.Ref = ref
		waited := r.now(r.agent(), w)
		same(r, "the state in the result", waited.Threads[0].Thread.Status, r.status(ref))
		return waited.TimedOut
	}
	seen := func() requests.Wait {
		return requests.Wait{Seen: map[mess.Ref]int{mess.Ref(ref): r.view(ref).Revision}}
	}

	same(r, "new", blocks(requests.Wait{}), true)
	r.act("ana", ref, channels.ActClaim, "")
	same(r, "claimed", blocks(requests.Wait{}), false)
	same(r, "claimed, and seen", blocks(seen()), true)
	same(r, "claimed, waiting for an answer", blocks(requests.Wait{ForAnswer: true}), true)
	r.act("ana", ref, channels.ActAsk, "Which?")
	same(r, "a question, though seen", blocks(seen()), false)
	r.act("ana", ref, channels.ActDone, "Yes")
	same(r, "final, though seen", blocks(seen()), false)
	r.send("- answer: {re: last, value: And locked?}")
	same(r, "a follow-up without a reply", blocks(seen()), true)
	r.act("ana", ref, channels.ActReply, "That too")
	same(r, "its reply", blocks(seen()), false)
}

func TestAFinishedThreadIsUnreadUntilItsAgentReadsIt(t *testing.T) {
	r := newRig(t).start()
	ref, cancelled := r.ask("intent: One"), r.ask("intent: Two")
	r.act("ana", ref, channels.ActDone, "")
	r.act("ana", cancelled, channels.ActClaim, "")
	r.send("- cancel: {re: " + cancelled + "}")
	same(r, "what it cancelled itself", r.view(cancelled).Unread, false)

	r.now(r.agent(), requests.Wait{Ref: ref})
	_, err := ops.Read.Call(r.ctx, r.person("ana"), requests.Lookup{Ref: ref})
	r.must(err)
	same(r, "after a wait, and another's look", r.view(ref).Unread, true)
	_, err = ops.Read.Call(r.ctx, r.agent(), requests.Lookup{Ref: ref})
	r.must(err)
	same(r, "once read", r.view(ref).Unread, false)
	r.act("bo", ref, channels.ActReply, "One more thing")
	same(r, "after a late reply", r.view(ref).Unread, true)
}

func TestAWaitWithoutARefTakesOverFromAWindowThatHasClosed(t *testing.T) {
	r := newRig(t).start()
	ref := r.ask("intent: Closed?")
	second := r.as("claude", mess.AgentRole, "window-2")
	first, closeFirst := context.WithCancel(r.ctx)
	defer closeFirst()
	go func() {
		_, _ = ops.Follow.Call(first, r.agent(), requests.Following{Changed: func(requests.Change) {}})
	}()
	r.act("ana", ref, channels.ActDone, "Yes")
	r.settle("the first window counts as open", func() bool { return r.now(second, requests.Wait{}).TimedOut })
	same(r, "its own window", r.now(r.agent(), requests.Wait{}).TimedOut, false)

	result := r.beginWait(second, requests.Wait{})
	closeFirst()
	waited, err := result()
	r.must(err)
	same(r, "ref", string(waited.Threads[0].Thread.Ref), ref)
	same(r, "another agent", r.now(r.as("codex", mess.AgentRole, "window-3"), requests.Wait{}).TimedOut, true)
}

func TestAWaitOutlivesAReloadButNotItsTenant(t *testing.T) {
	r := newRig(t).start()
	first, second := r.ask("intent: One"), r.ask("intent: Two")
	answered, orphaned := r.beginWait(r.agent(), requests.Wait{Ref: first}), r.beginWait(r.agent(), requests.Wait{Ref: second})
	r.tenant.Limits.OpenThreads++
	r.reload()
	r.act("ana", first, channels.ActDone, "")
	waited, err := answered()
	r.must(err)
	same(r, "status", waited.Threads[0].Thread.Status, mess.Completed)

	r.must(r.relay.Configure(relay.Setup{}))
	_, err = orphaned()
	r.refused(err, mess.NotFound, "no tenant")
	r.reload()
	same(r, "its data, once it is back", r.status(second), mess.Pending)
}
