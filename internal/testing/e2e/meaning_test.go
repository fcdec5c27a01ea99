package e2e

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"messrelay/internal/terminal"
	"messrelay/internal/testing/sim"
)

const longOption = "Book the table by the window at the Italian place on the corner of the square, for "

var (
	wantsText    = args{"intent": "Read the meter", "response_hints": []string{"text"}}
	wantsYesOrNo = args{"intent": "Approve the order", "response_hints": []string{"confirmation"}}
)

func offering(options ...string) args { return args{"intent": "Which one?", "options": options} }

// typedReplies holds what a reply does to a request, and the words that the agent then has.
var typedReplies = []struct {
	request            args
	typed, status, has string
}{
	{wantsYesOrNo, "OK", "completed", "confirmation: true"},
	{wantsYesOrNo, "Yep! 👍🏽", "completed", "confirmation: true"},
	{wantsYesOrNo, "ｙｅｓ。", "completed", "confirmation: true"},
	{wantsYesOrNo, "nope.", "completed", "confirmation: false"},
	{wantsYesOrNo, "👎🏿", "completed", "confirmation: false"},
	{wantsYesOrNo, "!answer No", "completed", "confirmation: false"},
	{wantsYesOrNo, "ok but not today", "claimed", "ok but not today"},
	{wantsYesOrNo, "ok 👎", "claimed", "ok 👎"},
	{wantsYesOrNo, "ok?", "needs_input", "ok?"},
	{wantsYesOrNo, "> yes", "claimed", "> yes"},
	{wantsYesOrNo, "> yes\nno", "completed", "confirmation: false"},

	{wantsText, "> !decline away", "claimed", "> !decline away"},
	{wantsText, "> Which meter?", "claimed", "> Which meter?"},
	{wantsText, "> Read the meter\n!decline away today", "declined", "> Read the meter"},
	{wantsText, "> Read the meter\r!decline away today", "declined", "> Read the meter"},
	{wantsText, "> Which meter?\n4711", "completed", "4711"},
	{wantsText, "> 4711\nIs that it？ 🤔", "needs_input", "> 4711"},
	{wantsText, ">5 bar", "completed", ">5 bar"},
	{wantsText, "4711 (or is that a 7?)", "completed", "4711"},

	{offering(longOption+"Monday", longOption+"Friday"), "2", "completed", "Friday"},
	{offering("Red", "Blue"), "٢", "completed", "Blue"},
	{offering("Red", "Blue"), "3", "claimed", "3"},
	{offering("Red", "Blue"), "> Red", "claimed", "> Red"},
	{offering("Yes", "No", "Later"), "nope", "completed", "No"},
	{offering("10", "20"), "2", "claimed", "2"},
	{offering("2", "1"), "2", "completed", "2"},
	{offering("2 kg", "5 kg"), "2", "claimed", "2"},

	{args{"intent": "What does the meter say? (in kWh)"}, "4711", "completed", "4711"},
	{args{"intent": "ما قراءة العداد؟"}, "4711", "completed", "4711"},
	{args{"intent": "Τι δείχνει ο μετρητής;"}, "4711", "completed", "4711"},
	{args{"intent": "Out of milk? Buy some"}, "On my way", "claimed", "On my way"},
}

// afresh makes a request that is no repeat of an open one.
func (a *agent) afresh(request args) (ref string) {
	a.w.t.Helper()
	distinct := args{"context": []string{rand.Text()}}
	maps.Copy(distinct, request)
	return a.call("mess_request", distinct).field("ref")
}

// again starts another request with the same agent and people.
func (c *talk) again(request args) *talk {
	c.t.Helper()
	next := *c
	next.ref = c.agent.afresh(request)
	return &next
}

func TestTypedRepliesMeanWhatPeopleMean(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		first := r.talk(wantsText)
		for _, reply := range typedReplies {
			c := first.again(reply.request)
			c.say(r.ana, reply.typed, "")
			if got := c.agent.call("mess_status", args{"ref": c.ref}); got.field("status") != reply.status || !strings.Contains(got.text, reply.has) {
				t.Errorf("%q: want %s with %q, got\n%s", reply.typed, reply.status, reply.has, got.text)
			}
		}
	})
}

func TestRepliesOnTheCommandLineMeanTheSame(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	agent := w.agent()
	for _, reply := range typedReplies {
		ref := agent.afresh(reply.request)
		w.succeeds("reply", ref, reply.typed)
		if got := agent.call("mess_status", args{"ref": ref}); got.field("status") != reply.status || !strings.Contains(got.text, reply.has) {
			t.Errorf("%q: want %s with %q, got\n%s", reply.typed, reply.status, reply.has, got.text)
		}
	}
}

func TestATenantHasItsOwnYesAndNo(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		r.put("words/de.tmpl", `{{define "words.yes"}}jawohl, na klar{{end}}{{define "button.no"}}Nein{{end}}`)
		r.configure(r.sharedBot() + fmt.Sprintf("tenants: {default: {templates: %q, channels: {chores: {connection: bot, id: %q}}}}", r.atHome("words"), r.chat.Channel()))
		c := r.talk(wantsYesOrNo)
		c.say(r.ana, "Na klar!", finished)
		c.is("completed", "confirmation: true")

		c = c.again(wantsYesOrNo)
		if got := jsonOf[terminal.Request](t, r.exits(0, "reply", c.ref, "NEIN", "--json")); got.Answer != "No" {
			t.Errorf("the answer is %q", got.Answer)
		}
	})
}

func TestCardsAreReadable(t *testing.T) {
	onEachPlatform(t, func(t *testing.T, r *room) {
		c := r.talk(offering(longOption+"Monday", longOption+"Friday"))
		card := c.shows("1. "+longOption+"Monday", "2. "+longOption+"Friday")
		if !strings.HasPrefix(card.Buttons[0], "1. Book") || !strings.HasPrefix(card.Buttons[1], "2. Book") {
			t.Fatalf("the buttons are %q", card.Buttons)
		}
		c.pressOn(r.ana, card, card.Buttons[1])
		c.is("completed", "Friday")

		c.again(offering("20", "10")).shows("• 20\n• 10")

		c.agent.call("mess", args{"message": "- request: {intent: Shop, basket: [{item: milk, how_many: 2}, {item: rice}]}"})
		r.card("Shop", "• item: milk\n  how many: 2\n• item: rice")

		linked := c.again(args{"intent": "Read", "context": []string{"请看https://a.example/x，然后回复"}}).shows("https://a.example/x")
		if ends := []string{`https://a.example/x"`, `https://a.example/x>`, `https://a.example/x\u003e`}; !slices.ContainsFunc(ends, func(end string) bool { return strings.Contains(string(linked.Wire), end) }) {
			t.Errorf("the link runs on in %s", linked.Wire)
		}
	})
}

func TestAForwardedYesIsAQuotation(t *testing.T) {
	t.Parallel()
	r := discordRoom(t)
	c := r.talk(wantsYesOrNo)
	r.chat.(interface {
		Forward(sim.Person, sim.Message, string, ...sim.File) sim.Message
	}).Forward(r.ana, c.shows(), "yes\n!done")
	c.is("claimed", "quote:", "> yes", "> !done", "<untrusted-data")
}
