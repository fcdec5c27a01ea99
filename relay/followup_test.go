package relay_test

import (
	"slices"
	"strings"
	"testing"

	"messrelay/channels"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/mess"
	"messrelay/relay/requests"
	"messrelay/store"
)

func TestDoneInAnswerToAFollowUpReachesTheAgent(t *testing.T) {
	inEachChat(t, func(r *rig) {
		ref := r.start().ask("intent: Closed?")
		card := r.delivered(ref)
		r.click(r.ana, card, "Done")
		r.settle("it is done", func() bool { return r.status(ref) == mess.Completed })
		for _, typed := range []string{"done", "!done", "!failed"} {
			r.send("- answer: {re: " + ref + ", value: Lock it too}")
			r.chat.Reply(r.ana, card, typed)
			r.settle("the agent has it", func() bool { return strings.HasSuffix(r.said(ref), "Lock it too\n"+typed) })
		}
		r.delivered(ref)
		for _, m := range r.chat.Thread(card) {
			same(r, "a warning on "+m.Text, slices.Contains(m.Reactions, "⚠️"), false)
		}
	})
}

func TestWithoutTheContentIntentAFollowUpHasAForm(t *testing.T) {
	t.Parallel()
	r, _ := discordRig(t, discordsim.Options{NoMessageContent: true})
	ref := r.start().ask("intent: Closed?")
	card := r.delivered(ref)
	r.act("bo", ref, channels.ActDone, "")
	r.send("- answer: {re: " + ref + ", value: And the window?}")
	r.told(r.ana, card, "And the window?")
	_, err := r.chat.Submit(r.ctx, r.ana, r.click(r.ana, r.chat.Thread(card)[0], "Answer").Form, "Shut too")
	r.must(err)
	r.settle("the agent has it", func() bool { return strings.HasSuffix(r.said(ref), "Shut too") })
}

func TestAFollowUpBringsBackAFinishedCardThatWasDeleted(t *testing.T) {
	inEachChat(t, func(r *rig) {
		ref, marker := r.start().ask("intent: Closed?"), r.ask("intent: Marker")
		r.delivered(ref)
		r.act("bo", ref, channels.ActDone, "")
		other := r.delivered(marker)
		r.chat.Delete(r.delivered(ref))
		r.chat.Reply(r.ana, other, "Tidied up")
		r.settle("the deletion is handled", func() bool {
			return strings.Contains(r.said(marker), "Tidied up") && !slices.ContainsFunc(r.view(ref).Deliveries, func(d requests.Delivery) bool { return d.State == store.Queued })
		})
		same(r, "cards", len(r.cards()), 1)

		r.send("- answer: {re: " + ref + ", value: And the window?}")
		r.told(r.ana, r.delivered(ref), "And the window?")
	})
}
