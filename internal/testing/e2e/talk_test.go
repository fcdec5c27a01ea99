package e2e

import (
	"slices"
	"strings"

	"messrelay/internal/testing/sim"
)

// talk is one request, and the steps by which a conversation about it reads
// like what its people do.
type talk struct {
	*room
	agent *agent
	ref   string
	bo    sim.Person
}

func (r *room) talk(request args) *talk {
	r.t.Helper()
	c := &talk{room: r, agent: r.agent(), bo: r.chat.AddPerson("Bo")}
	c.ref = c.agent.call("mess_request", request).field("ref")
	r.await("the bot is connected", r.chat.Connected)
	return c
}

// shows waits until the card has each of the texts.
func (c *talk) shows(texts ...string) sim.Message {
	c.t.Helper()
	return c.card(append(texts, c.ref)...)
}

// offers waits until the card has exactly these buttons.
func (c *talk) offers(labels ...string) {
	c.t.Helper()
	c.shows()
	c.await("the buttons are "+strings.Join(labels, ", "), func() bool {
		return slices.ContainsFunc(c.chat.Messages(c.chat.Channel()), func(m sim.Message) bool {
			return strings.Contains(m.Text, c.ref) && slices.Equal(m.Buttons, labels)
		})
	})
}

func (c *talk) press(who sim.Person, label string) sim.Ack {
	c.t.Helper()
	c.shows()
	var card sim.Message
	c.await("the card offers "+label, func() bool {
		cards := c.chat.Messages(c.chat.Channel())
		card = cards[len(cards)-1]
		return slices.Contains(card.Buttons, label)
	})
	return c.pressOn(who, card, label)
}

func (c *talk) pressOn(who sim.Person, m sim.Message, label string) sim.Ack {
	c.t.Helper()
	ack, err := c.chat.Click(c.ctx, who, m, label)
	c.must(err)
	return ack
}

// fill presses a button that opens a form, and sends that.
func (c *talk) fill(who sim.Person, label, text string, files ...sim.File) {
	c.t.Helper()
	form := c.press(who, label).Form
	if form == nil {
		c.t.Fatalf("%s opened no form; they were told %+v", label, c.chat.Private(who))
	}
	ack, err := c.chat.Submit(c.ctx, who, form, text, files...)
	if err != nil || len(ack.Errors) > 0 {
		c.t.Fatalf("submitting %s: %v %v", label, err, ack.Errors)
	}
}

// say replies, and waits for the reaction that acknowledges it.
func (c *talk) say(who sim.Person, text, reaction string, files ...sim.File) sim.Message {
	c.t.Helper()
	reply := c.chat.Reply(who, c.shows(), text, files...)
	c.reacted(reply, reaction)
	return reply
}

const (
	received = "👍"
	finished = "✅"
	troubled = "⚠"
)

func (c *talk) reacted(reply sim.Message, reaction string) {
	c.t.Helper()
	card := c.shows()
	var reactions []string
	c.await("the bot reacts to "+reply.Text, func() bool {
		for _, m := range c.chat.Thread(card) {
			if m.ID == reply.ID {
				reactions = m.Reactions
			}
		}
		return len(reactions) > 0
	})
	if chat, sparing := c.chat.(sim.Sparing); sparing {
		reaction = chat.InPlaceOf(reaction)
	}
	contains(c.t, strings.Join(reactions, ""), reaction)
}

// note waits for a message of the bot's in the conversation.
func (c *talk) note(text string) (note sim.Message) {
	c.t.Helper()
	card := c.shows()
	c.await("the bot says "+text, func() bool {
		for _, note = range c.chat.Thread(card) {
			if note.FromBot && strings.Contains(note.Text, text) {
				return true
			}
		}
		return false
	})
	return note
}

// told waits until the bot has said something to one person and nobody else.
func (c *talk) told(who sim.Person, text string) {
	c.t.Helper()
	card := c.shows()
	c.await(who.Name+" is told "+text, func() bool {
		pinged := slices.DeleteFunc(c.chat.Thread(card), func(m sim.Message) bool { return !slices.Equal(m.Pings, []string{who.ID}) })
		return slices.ContainsFunc(append(pinged, c.chat.Private(who)...), func(m sim.Message) bool { return strings.Contains(m.Text, text) })
	})
}

// is waits until the agent sees a status, and each of the texts.
func (c *talk) is(status string, texts ...string) (r result) {
	c.t.Helper()
	defer func() {
		if c.t.Failed() {
			c.t.Logf("the agent last saw:\n%s", r.text)
		}
	}()
	c.eventually("the request is "+status+" with "+strings.Join(texts, ", "), func() bool {
		r = c.agent.call("mess_status", args{"ref": c.ref})
		return r.field("status") == status && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(r.text, text) })
	})
	return r
}

func (c *talk) answer(arguments args) {
	c.t.Helper()
	arguments["ref"] = c.ref
	c.agent.call("mess_answer", arguments)
}

func (c *talk) pingsOnly(m sim.Message, who sim.Person) {
	c.t.Helper()
	if !slices.Equal(m.Pings, []string{who.ID}) {
		c.t.Fatalf("%q pinged %v, want only %s", m.Text, m.Pings, who.ID)
	}
}

func (c *talk) once(text string) {
	c.t.Helper()
	thread := c.agent.call("mess_fetch", args{"uri": "thread://" + c.ref}).text
	if _, messages, _ := strings.Cut(thread, "\nmessages:"); strings.Count(messages, text) != 1 {
		c.t.Fatalf("want %q once in:\n%s", text, thread)
	}
}
