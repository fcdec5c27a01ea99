package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"messrelay/internal/testing/sim"
)

func asking(hints ...string) args {
	return args{"intent": "Is the garage closed?", "response_hints": hints}
}

// chore is no question, so a reply does not complete it.
var chore = args{"intent": "Close the garage"}

func askingWith(key string, value any) args {
	return args{"intent": "Is the garage closed?", key: value}
}

var conversations = []struct {
	name    string
	request args
	steps   func(c *talk)
}{
	{"claim, release, and someone else finishes", asking(), func(c *talk) {
		c.offers("Claim", "Done", "Answer", "Ask", "Decline")
		c.press(c.ana, "Claim")
		c.shows("Claimed by Ana")
		c.offers("Done", "Answer", "Ask", "Release", "Can't do")
		c.press(c.bo, "Done")
		c.told(c.bo, "Ana has this one")
		c.press(c.ana, "Release")
		c.is("pending")
		c.press(c.bo, "Done")
		c.shows("Done by Bo")
		c.offers()
	}},
	{"answer in a form with text and files", asking("image"), func(c *talk) {
		c.fill(c.ana, "Answer", "Closed & <locked>", smallPNG("door.png"), shoppingList)
		c.is("completed", "Closed & <locked>", "att-001-image-door.png", "att-002-file-list.txt")
		c.note("Closed & <locked>")
	}},
	{"Done asks for the photo that is missing", asking("image"), func(c *talk) {
		c.fill(c.ana, "Done", "", smallPNG("door.png"))
		c.is("completed", "att-001-image-door.png")
	}},
	{"a question is answered to the one who asked", asking(), func(c *talk) {
		c.fill(c.bo, "Ask", "Which garage?")
		c.agent.beginWait(c.ref)().has("needs_input", "Which garage?")
		c.answer(args{"answer": "The north one, @everyone"})
		c.pingsOnly(c.note("The north one"), c.bo)
		c.is("claimed")
	}},
	{"a reply that ends in a question mark asks", asking("text"), func(c *talk) {
		c.say(c.ana, "Which one?", received)
		c.is("needs_input", "Which one?")
	}},
	{"decline with a reason", asking(), func(c *talk) {
		c.fill(c.ana, "Decline", "Not at home")
		c.is("declined", "Not at home")
		c.shows("Declined by Ana", "Not at home")
	}},
	{"can't do", asking(), func(c *talk) {
		c.press(c.ana, "Claim")
		c.fill(c.ana, "Can't do", "No key")
		c.is("failed", "No key")
	}},
	{"an option is a button", askingWith("options", []string{"Open", "Closed"}), func(c *talk) {
		c.press(c.ana, "Closed")
		c.is("completed", "Closed")
	}},
	{"many options are a menu", askingWith("options", []string{"one", "two", "three", "four", "five", "six", "seven"}), func(c *talk) {
		c.press(c.ana, "seven")
		c.shows("Done by Ana", "seven")
	}},
	{"an option can be typed", askingWith("options", []string{"Open", "Closed"}), func(c *talk) {
		c.say(c.ana, "!option 9", troubled)
		c.told(c.ana, "2. Closed")
		c.say(c.ana, "closed", finished)
		c.is("completed", "Closed")
	}},
	{"yes or no", asking("confirmation"), func(c *talk) {
		c.press(c.ana, "No")
		c.is("completed", "confirmation: false")
	}},
	{"a go-ahead is given", askingWith("confirm_before", true), func(c *talk) {
		c.offers("Claim", "Request go-ahead", "Ask", "Decline")
		c.say(c.ana, "!done", troubled)
		c.told(c.ana, "needs a go-ahead")
		c.press(c.ana, "Request go-ahead")
		c.is("needs_confirmation")
		c.answer(args{"confirm": true})
		c.pingsOnly(c.note("gave the go-ahead"), c.ana)
		c.press(c.ana, "Done")
		c.is("completed")
	}},
	{"a go-ahead is refused", askingWith("confirm_before", true), func(c *talk) {
		c.say(c.ana, "!goahead force it shut", received)
		c.is("needs_confirmation", "force it shut")
		c.answer(args{"confirm": false, "answer": "Too risky"})
		c.note("Too risky")
		c.is("cancelled")
		c.offers()
	}},
	{"text completes where text was asked for", asking("text"), func(c *talk) {
		c.say(c.ana, "Yes & see https://example.org/a?b=1&c=2 <soon>", finished)
		c.is("completed", "Yes & see https://example.org/a?b=1&c=2 <soon>")
	}},
	{"otherwise a reply claims, and Done is offered once", chore, func(c *talk) {
		c.say(c.ana, "On my way", received)
		c.is("claimed", "On my way")
		c.say(c.ana, "Nearly there", received)
		offer := c.note("when you've finished")
		c.pressOn(c.ana, offer, "Done")
		c.is("completed")
		offers := slices.DeleteFunc(c.chat.Thread(c.shows()), func(m sim.Message) bool { return !strings.Contains(m.Text, "when you've finished") })
		if len(offers) != 1 {
			c.t.Errorf("Done was offered %d times", len(offers))
		}
	}},
	{"typed commands", asking(), func(c *talk) {
		c.say(c.ana, "!claim", received)
		c.say(c.ana, "!progress halfway", received)
		c.is("in_progress", "halfway")
		c.say(c.ana, "!eta soon", troubled)
		c.say(c.ana, "!ETA 20m", received)
		c.shows("Expected by")
		c.say(c.ana, "!hold raining", received)
		c.is("held", "raining")
		c.say(c.ana, "!release", received)
		c.say(c.bo, "!ask which door", received)
		c.is("needs_input", "which door")
		c.say(c.ana, "!failed too dark", troubled)
		c.told(c.ana, "Bo has this one")
		c.is("needs_input", "too dark")
		c.say(c.bo, "Done.", finished)
		c.is("completed")
	}},
	{"an unknown command gets a hint and is passed on", asking("text"), func(c *talk) {
		c.say(c.ana, "!dance now", troubled)
		c.told(c.ana, "!claim")
		c.is("claimed", "!dance now")
	}},
	{"a photo without a caption completes, and a late one is passed on", asking("image"), func(c *talk) {
		c.say(c.ana, "", finished, smallPNG("first.png"))
		c.say(c.bo, "", received, smallPNG("second.png"))
		c.is("completed", "att-001-image-first.png", "att-002-image-second.png", "Bo")
		c.shows("Done by Ana")
	}},
	{"video, voice and a file at once", asking("video"), func(c *talk) {
		c.say(c.ana, "All three", finished, shortVideo, voiceNote, shoppingList)
		c.is("completed", "All three", "att-001-video-clip.mp4", "att-002-audio-voice.wav", "att-003-file-list.txt")
	}},
	{"a HEIC file named .png never reaches the model", asking("image"), func(c *talk) {
		c.say(c.ana, "", finished, heicNamedPNG)
		fetched := c.agent.call("mess_fetch", args{"uri": "content://" + c.ref + "/att-001-image-door.heic"}).has("image/heic")
		if len(fetched.images) > 0 {
			c.t.Error("it was sent as an image")
		}
	}},
	{"a sign-in page is not stored as the file", asking("image"), func(c *talk) {
		c.chat.Inject(sim.Fault{Call: sim.Download, Effect: sim.SignInPage, Times: 100})
		c.say(c.ana, "Here it is", troubled, smallPNG("door.png"))
		c.told(c.ana, "couldn't download door.png")
		if r := c.is("claimed", "Here it is", "door.png was not received"); strings.Contains(r.text, "content://") {
			c.t.Errorf("something was stored:\n%s", r.text)
		}
	}},
	{"a download that fails once is tried again, and keeps its place", chore, func(c *talk) {
		c.chat.Inject(sim.Fault{Call: sim.Download, Effect: sim.Unavailable})
		c.chat.Reply(c.ana, c.shows(), "first", smallPNG("door.png"))
		c.say(c.ana, "second", received)
		if text := c.is("claimed", "att-001").text; strings.Index(text, "first") > strings.Index(text, "second") {
			c.t.Errorf("out of order:\n%s", text)
		}
	}},
	{"someone else's reply and an edit change no status", asking("text"), func(c *talk) {
		c.press(c.ana, "Claim")
		reply := c.say(c.bo, "I think so", received)
		c.chat.Edit(reply, "I think not")
		c.is("claimed", "I think so", "I think not", "Bo")
	}},
	{"a follow-up on a finished request", asking("image"), func(c *talk) {
		c.say(c.ana, "", finished, smallPNG("blurred.png"))
		c.is("completed")
		c.answer(args{"answer": "The photo is blurred, one more?"})
		woken := c.agent.beginWait(c.ref)
		c.pingsOnly(c.note("one more?"), c.ana)
		c.say(c.ana, "", received, smallPNG("sharp.png"))
		woken().has("att-002-image-sharp.png")
	}},
	{"a cancelled request says so, and its stale card changes nothing", asking(), func(c *talk) {
		stale := c.shows()
		c.press(c.ana, "Claim")
		c.agent.call("mess_cancel", args{"ref": c.ref, "reason": "Found the remote"})
		c.pingsOnly(c.note("Found the remote"), c.ana)
		c.offers()
		c.pressOn(c.bo, stale, "Claim")
		c.told(c.bo, "Cancelled")
		if c.pressOn(c.ana, stale, "Answer").Form != nil {
			c.t.Error("a form opened")
		}
		c.is("cancelled")
	}},
	{"the agent's image goes with the card",
		askingWith("context", []any{"Like this", args{"image": "data:image/png;base64," + base64.StdEncoding.EncodeToString(smallPNG("x").Data)}}),
		func(c *talk) {
			card := c.shows("Like this")
			c.await("the image is uploaded", func() bool {
				return slices.ContainsFunc(append(c.chat.Thread(card), card), func(m sim.Message) bool {
					return len(m.Files) == 1 && bytes.Equal(m.Files[0].Data, smallPNG("x").Data)
				})
			})
		}},
	{"a long request is cut, and the rest follows", askingWith("context", strings.Repeat("Mind the cat. ", 450)+"THE END"), func(c *talk) {
		c.shows("…")
		c.note("THE END")
	}},
	{"a long answer still closes the card", asking("text"), func(c *talk) {
		c.say(c.ana, strings.Repeat("*_<&", 480), finished)
		c.offers()
	}},
	{"an intent pings nobody and hides no link", args{"intent": "@everyone <!channel> [bank](https://example.org) <https://example.org|bank>"}, func(c *talk) {
		if card := c.shows("@everyone"); len(card.Pings)+len(card.HiddenLinks) > 0 {
			c.t.Errorf("pings %v, hidden links %v", card.Pings, card.HiddenLinks)
		}
	}},
	{"a deleted card is posted again", asking(), func(c *talk) {
		first := c.shows()
		c.chat.Delete(first)
		c.await("there is a new card", func() bool {
			cards := c.chat.Messages(c.chat.Channel())
			return len(cards) == 1 && cards[0].ID != first.ID
		})
		c.say(c.ana, "done", finished)
	}},
	{"replies during an outage are caught up with, in order, once", chore, func(c *talk) {
		card := c.shows()
		c.say(c.ana, "before", received)
		c.chat.SetReachable(false)
		c.chat.Reply(c.ana, card, "during one", smallPNG("door.png"))
		c.chat.Reply(c.ana, card, "during two")
		c.chat.SetReachable(true)
		c.await("the bot is back", c.chat.Connected)
		c.say(c.ana, "after", received)
		c.chat.Redeliver(3)
		c.say(c.ana, "!done the end", finished)
		_, text, _ := strings.Cut(c.is("completed").text, "\nmessages:")
		at := func(word string) int { return strings.Index(text, word) }
		if order := []int{at("before"), at("during one"), at("during two"), at("after")}; order[0] < 0 || !slices.IsSorted(order) {
			c.t.Errorf("out of order:\n%s", text)
		}
		for _, word := range []string{"before", "during one", "during two", "after"} {
			c.once(word)
		}
	}},
	{"a reply while the daemon is stopped is fetched", asking("text"), func(c *talk) {
		card := c.shows("a reply works")
		c.succeeds("stop")
		c.chat.Reply(c.ana, card, "Closed all night")
		c.agent.beginWait(c.ref)().has("completed", "Closed all night")
	}},
	{"the slash command lists what is open", asking(), func(c *talk) {
		c.press(c.ana, "Claim")
		c.agent.ask("Water the ferns")
		c.card("Water the ferns")
		c.eventually("the command is taken", func() bool { return c.chat.Command(c.ctx, c.ana, c.chat.Channel(), "/mess") == nil })
		c.told(c.ana, "2 requests are open")
		private := c.chat.Private(c.ana)
		contains(c.t, private[len(private)-1].Text, "Yours", "Is the garage closed?", "Water the ferns")
	}},
	{"of twenty claims at once, one wins and the rest are told who", asking(), func(c *talk) {
		card := c.shows()
		people := make([]sim.Person, 20)
		var clicks sync.WaitGroup
		for i := range people {
			people[i] = c.chat.AddPerson(fmt.Sprintf("Person%02d", i))
		}
		for _, who := range people {
			clicks.Go(func() {
				if _, err := c.chat.Click(c.ctx, who, card, "Claim"); err != nil {
					c.t.Error(err)
				}
			})
		}
		clicks.Wait()
		holder := c.is("claimed").field("executor")
		winner := slices.IndexFunc(people, func(p sim.Person) bool { return strings.HasSuffix(holder, ":"+p.ID) || holder == p.Name })
		if winner < 0 {
			c.t.Fatalf("%q is none of them", holder)
		}
		for i, who := range people {
			if i == winner {
				c.shows("Claimed by " + who.Name)
			} else {
				c.told(who, people[winner].Name+" has this one")
			}
		}
		c.once("code: claimed")
	}},
}

func TestConversations(t *testing.T) {
	t.Parallel()
	for _, conversation := range conversations {
		t.Run(conversation.name, func(t *testing.T) {
			onEachPlatform(t, func(_ *testing.T, r *room) { conversation.steps(r.talk(conversation.request)) })
		})
	}
}
