package e2e

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"testing"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func TestAPhotoAnswersARequest(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		agent := r.agent()
		ref := agent.call("mess_request", args{"intent": "Is the garage door closed?", "response_hints": []string{"image"}}).field("ref")
		card := r.card("Is the garage door closed?", ref)

		waited := agent.beginWait(ref)
		r.click(card, "Claim")
		waited().has("status: claimed")

		waited = agent.beginWait(ref)
		r.chat.Reply(r.ana, card, "Closed & locked", sim.File{Name: "door.jpg", Type: "image/jpeg", Data: sidewaysPhoto()})
		answer := waited().has("status: completed", "Closed & locked", "content://")

		uri := regexp.MustCompile(`content://[\w./-]+`).FindString(answer.text)
		images := agent.call("mess_fetch", args{"uri": uri}).images
		if len(images) != 1 {
			t.Fatalf("fetching %s gave %d images", uri, len(images))
		}
		checkUpright(t, images[0].Data)

		view, err := ops.Get.Call(r.ctx, r.owner(), requests.Lookup{Ref: ref})
		r.must(err)
		stored, err := ops.Open.Call(r.ctx, r.owner(), requests.File{Ref: ref, Name: view.Thread.Attachments[0].Name})
		r.must(err)
		defer stored.Close()
		if original, err := io.ReadAll(stored); err != nil || !bytes.Equal(original, sidewaysPhoto()) {
			t.Errorf("the stored photo differs from the one sent: %d bytes of %d, %v", len(original), len(sidewaysPhoto()), err)
		}
		contains(t, r.finalCard(ref).Text, "Ana")
	})
}

func TestThreeAgentsAskAtOnce(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		const count = 150
		agents := []*agent{r.agent(), r.agent(), r.agent()}
		var results []func() result
		for i := range count {
			results = append(results, agents[i%3].begin("mess_request", args{"intent": fmt.Sprint("Water plant ", i)}))
		}
		refs := map[string]bool{}
		for _, result := range results {
			refs[result().field("ref")] = true
		}
		if threads := r.threads(requests.Query{}); len(refs) != count || len(threads) != count {
			t.Fatalf("got %d refs and %d threads, want %d", len(refs), len(threads), count)
		}
		r.awaitDelivered()
		if cards := len(r.chat.Messages(r.chat.Channel())); cards != count {
			t.Errorf("got %d cards, want %d", cards, count)
		}
	})
}

func TestBlockedWaitsHoldUpNothing(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		agent := r.agent()
		ref := agent.ask("Watch the oven")
		var waits []func() result
		for range 200 {
			waits = append(waits, agent.beginWait(ref))
		}

		// The waits can end only after all of this has.
		other := agent.ask("Feed the cat")
		r.click(r.card(other), "Done")
		agent.beginWait(other)().has("status: completed")
		agent.call("mess_status", args{"ref": ref}).has("status: pending")

		r.click(r.card(ref), "Done")
		for _, waited := range waits {
			waited().has("status: completed")
		}
	})
}

func TestACrashIsInvisible(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		agent := r.agent()
		ref := agent.ask("Check the mailbox")
		card := r.card(ref)
		waited := agent.beginWait(ref)
		agent.call("mess_status", args{"ref": ref})

		r.crash()
		r.card(agent.ask("Take out the bins"))
		r.clickAfterRestart(card, "Done")
		waited().has("status: completed")
		r.finalCard(ref)
	})
}

func TestACrashAmidRequestsLosesAndDoublesNone(t *testing.T) {
	t.Parallel()
	const count = 100
	w := newWorld(t)
	agent := w.agent()
	var results []func() result
	for i := range count {
		results = append(results, agent.begin("mess_request", args{"intent": fmt.Sprint("Water plant ", i)}))
	}
	refs := map[string]bool{results[0]().field("ref"): true}
	dead := w.crash()
	for _, result := range results[1:] {
		refs[result().field("ref")] = true
	}
	w.eventually("the daemon is back", func() bool { return w.daemon().RunKey != dead.RunKey })
	if threads := w.threads(requests.Query{}); len(refs) != count || len(threads) != count {
		t.Errorf("got %d refs and %d threads, want %d", len(refs), len(threads), count)
	}
}

func TestAPostWithALostAnswerLeavesOneCard(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		r.chat.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.LostAnswer})
		ref := r.agent().ask("Lock the back door")
		r.awaitDelivered()
		r.click(r.card(ref), "Done")
		r.finalCard(ref)
		if cards := r.chat.Messages(r.chat.Channel()); len(cards) != 1 {
			t.Errorf("got %d cards, want 1", len(cards))
		}
	})
}

func TestSlackCanCallTheSignedHook(t *testing.T) {
	t.Parallel()
	slack := slacksim.New(t, slacksim.Options{})
	r := newRoom(t, slack)
	_, token := r.variable("_BOT_TOKEN")
	_, url := r.variable("_API_URL")
	r.configure(fmt.Sprintf(`
connections:
  office: {type: slack, bot_token: %q, signing_secret: %q, api_url: %q}
tenants:
  lab: {channels: {bench: {connection: office, id: %s}}}
`, token, slack.SigningSecret(), url, slack.Channel()))
	ref := r.bare.agent().ask("Feed the cat")
	card := r.card(ref)
	r.must(slack.DeliverTo(r.daemon().URL + "/hooks/office"))
	r.click(card, "Done")
	r.finalCard(ref)
}
