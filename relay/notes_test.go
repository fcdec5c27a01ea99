package relay_test

import (
	"strings"
	"testing"
	"time"

	"messrelay/config"
	"messrelay/internal/testing/sim"
	"messrelay/mess"
	"messrelay/relay/notes"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

func (r *rig) tell(text string) string {
	r.t.Helper()
	sent, err := ops.Notify.Call(r.ctx, r.agent(), notes.Message{Text: text})
	r.must(err)
	return string(sent.Thread.Ref)
}

func TestANoteIsNoRequest(t *testing.T) {
	inEachChat(t, func(r *rig) {
		r.start()
		ref := r.tell("The backup has finished, @everyone")
		card := r.delivered(ref)
		same(r, "buttons and pings", len(card.Buttons)+len(card.Pings), 0)
		same(r, "the text is shown", strings.Contains(card.Text, "The backup has finished, @everyone"), true)
		same(r, "answered once delivered", r.dispatch(ref).Answered, false)
		same(r, "lists", r.listed(requests.Query{})+r.listed(requests.Query{Set: store.Active, Notes: true}), 0)
		waited, err := ops.Wait.Call(r.ctx, r.agent(), requests.Wait{Ref: ref})
		r.must(err)
		same(r, "a wait finds nothing", waited.TimedOut, true)

		// On a request, this word would be a command.
		r.chat.Reply(r.ana, card, "done")
		waited, err = ops.Wait.Call(r.ctx, r.agent(), requests.Wait{Timeout: time.Hour})
		r.must(err)
		same(r, "the reply", mess.Words(waited.Threads[0].Thread.Answers()[0].Content()), "done")
		same(r, "answered", r.dispatch(ref).Answered, true)
		same(r, "unread notes", r.listed(requests.Query{Set: store.Active, Notes: true}), 1)
		same(r, "unread requests", r.listed(requests.Query{Set: store.Active}), 0)
		same(r, "the first request's serial", strings.HasSuffix(r.ask("intent: Look"), "-001"), true)
	})
}

func TestAReplyToANoteIsFoundAfterAStop(t *testing.T) {
	inEachChat(t, func(r *rig) {
		r.start()
		ref := r.tell("Deployed")
		card := r.delivered(ref)
		r.stop()
		r.chat.Reply(r.ana, card, "Thanks")
		r.start()
		r.settle("the reply is read", func() bool { return strings.Contains(r.said(ref), "Thanks") })
	})
}

func TestANoteIsPostedOnce(t *testing.T) {
	inEachChat(t, func(r *rig) {
		r.start()
		r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.LostAnswer})
		note := notes.Message{Text: "Deployed", Key: "once"}
		first, err := ops.Notify.Call(r.ctx, r.agent(), note)
		r.must(err)
		again, err := ops.Notify.Call(r.ctx, r.agent(), note)
		r.must(err)
		same(r, "the repeat's ref", again.Thread.Ref, first.Thread.Ref)
		ref := string(first.Thread.Ref)
		r.pass("it is found", func() bool { return r.isDelivered(ref) })
		same(r, "posts", r.chat.Calls(sim.PostCard), 1)

		r.chat.Delete(r.cards()[0])
		r.chat.Reply(r.ana, r.delivered(r.tell("Later")), "Seen")
		r.settle("later events are in", func() bool { return r.listed(requests.Query{Set: store.Active, Notes: true}) == 1 })
		same(r, "a deleted note stays away", r.isDelivered(ref) && len(r.cards()) == 1, true)
	})
}

func TestALongNoteArrivesWhole(t *testing.T) {
	inEachChat(t, func(r *rig) {
		r.start()
		text := strings.Repeat("a_b ", notes.MaxLength/4-1) + "end!"
		card := r.delivered(r.tell(text))
		shown := ""
		for _, m := range r.chat.Thread(card) {
			shown += m.Text
		}
		same(r, "the words shown", strings.Count(shown, "a_b") == notes.MaxLength/4-1 && strings.HasSuffix(shown, "end!"), true)
		_, err := ops.Notify.Call(r.ctx, r.agent(), notes.Message{Text: text + "!"})
		r.refused(err, mess.OverLimit, "4096")
	})
}

func TestANoteWaitsOutQuietHours(t *testing.T) {
	t.Parallel()
	r, _ := slackRig(t)
	hour := time.Duration(r.clock.Now().UTC().Hour()) * time.Hour
	r.channel(func(c *config.Channel) {
		c.QuietHours = config.QuietHours{Start: hour, End: (hour + 2*time.Hour) % (24 * time.Hour), Zone: time.UTC}
	}).start()
	ref := r.tell("Deployed")
	same(r, "withheld", strings.Contains(r.dispatch(ref).Withheld, "quiet hours"), true)
	r.poll("it is delivered", 10*time.Minute, func() bool { return r.isDelivered(ref) })
}

func TestNotesThatAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.tenant.Approval.Hold = []config.Match{{Agents: []string{"intern"}}}
	r.start()
	for _, c := range []struct {
		from string
		note notes.Message
		code mess.Code
		says string
	}{
		{"claude", notes.Message{Text: " "}, mess.Invalid, "empty"},
		{"claude", notes.Message{Text: "Done", InReplyTo: "note-nothing"}, mess.NotFound, "note-nothing"},
		{"intern", notes.Message{Text: "Done"}, mess.Forbidden, "approval"},
	} {
		_, err := ops.Notify.Call(r.ctx, r.as(c.from, mess.AgentRole, ""), c.note)
		r.refused(err, c.code, c.says)
	}
	same(r, "without a chat, a note is kept for the inbox", r.view(r.tell("Done")).Thread.Intent, "Done")
}
