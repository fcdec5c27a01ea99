package e2e

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

func TestFormattedTextAndFormsInChat(t *testing.T) {
	onEachPlatform(t, func(_ *testing.T, r *room) {
		agent := r.agent()
		longDiffFollowsWhole(r, agent)
		fencedCodeShowsAsCode(r, agent)
		formIsFilledInDialogs(r, agent)
		noteIsMarkdown(r, agent)
		imageIsShown(r, agent)
	})
}

// beneath waits for a message in a card's conversation.
func (r *room) beneath(card sim.Message, what string, is func(sim.Message) bool) sim.Message {
	r.t.Helper()
	r.await(what, func() bool { return slices.ContainsFunc(r.chat.Thread(card), is) })
	thread := r.chat.Thread(card)
	return thread[slices.IndexFunc(thread, is)]
}

func longDiffFollowsWhole(r *room, agent *agent) {
	var diff strings.Builder
	for i := range 400 {
		fmt.Fprintf(&diff, "+\tline %d: `@everyone`\n", i)
	}
	ref := agent.call("mess_request", args{"intent": "Merge it", "details": "See [the plan](https://example.org/p).\n```diff\n" + diff.String() + "```"}).field("ref")
	card := r.card(ref, "the plan (https://example.org/p)")
	if len(card.Code) != 1 || !strings.HasPrefix(diff.String(), card.Code[0]+"\n") || len(card.Pings)+len(card.HiddenLinks) > 0 {
		r.t.Fatalf("the card is %s", card.Wire)
	}
	contains(r.t, card.Text, fmt.Sprint(399-strings.Count(card.Code[0], "\n"), " more lines follow"))
	file := r.beneath(card, "the diff follows", func(m sim.Message) bool { return len(m.Files) > 0 }).Files[0]
	if file.Name != ref+".diff" || string(file.Data) != diff.String() {
		r.t.Errorf("%s holds %q", file.Name, file.Data)
	}
}

func fencedCodeShowsAsCode(r *room, agent *agent) {
	const code = "if a:\n\n\n    run(`b`, *c)  \n\tdone"
	fenced := "Like *this*:\n```py\n" + code + "\n```"
	ref := agent.call("mess_request", args{"intent": "Run it", "context": []string{fenced}}).field("ref")
	card := r.card(ref)
	r.chat.Reply(r.ana, card, "!ask How?")
	r.card(ref, "How?")
	agent.call("mess_answer", args{"ref": ref, "answer": fenced})
	answer := r.beneath(card, "the answer is shown", func(m sim.Message) bool { return strings.Contains(m.Text, "Like") })
	for _, m := range []sim.Message{card, answer} {
		if contains(r.t, m.Text, "Like *this*:"); !slices.Equal(m.Code, []string{code}) {
			r.t.Errorf("the code is %q", m.Code)
		}
	}
}

func noteIsMarkdown(r *room, agent *agent) {
	_, onDiscord := r.chat.(*discordsim.Server)
	for _, embed := range []bool{false, true} {
		note := r.card(agent.call("send", args{"message": "@here, run\n```\nmake\n```", "embed": embed}).field("ref"))
		framed := strings.Contains(string(note.Wire), `"embeds":[{`)
		if !slices.Equal(note.Code, []string{"make"}) || len(note.Pings) > 0 || framed != (embed && onDiscord) {
			r.t.Errorf("with embed %v, the note is %s", embed, note.Wire)
		}
	}
}

func imageIsShown(r *room, agent *agent) {
	var chart bytes.Buffer
	r.must(png.Encode(&chart, image.NewGray(image.Rect(0, 0, 8, 8))))
	request := fmt.Sprintf("- request: {intent: Look at this, files: [{name: chart.png, data: %q}]}", base64.StdEncoding.EncodeToString(chart.Bytes()))
	shown := r.card(agent.call("mess", args{"message": request}).field("ref"))
	if len(shown.Files) == 0 {
		shown = r.beneath(shown, "the image follows", func(m sim.Message) bool { return len(m.Files) > 0 })
	}
	// A chat shows an upload as a picture by its name.
	if file := shown.Files[0]; !strings.HasSuffix(file.Name, "chart.png") || !bytes.Equal(file.Data, chart.Bytes()) {
		r.t.Errorf("the file is %+v", file)
	}
}

// formIsFilledInDialogs goes on as a person would: in a dialog that stays open, or by the button under the answer.
func formIsFilledInDialogs(r *room, agent *agent) {
	ref := agent.call("mess", args{"message": `- request: {intent: Read the meter, fields: [
		{name: reading, type: number}, {name: leaking, type: boolean}, {name: serial, type: text, min: 4},
		{name: due, type: date}, {name: meter, type: choice, options: [Gas, Water]},
		{name: seen, type: choices, options: [Rust, Damp], required: false}]}`}).field("ref")
	typed := sim.Values{"reading": {"1042.5"}, "leaking": {"No"}, "serial": {"A1"}, "due": {"2026-03-14"}, "meter": {"Water"}, "seen": {"Damp"}}
	form, private := r.click(r.card(ref), "Fill in").Form, len(r.chat.Private(r.ana))
	var told string
	for range 3 {
		values := sim.Values{}
		for _, in := range form.Inputs {
			if in.Value == nil {
				values[in.Label] = typed[in.Label]
			}
		}
		ack, err := r.chat.(sim.Dialogs).Fill(r.ctx, r.ana, form, values)
		r.must(err)
		typed["serial"], told = []string{"A1B2"}, told+strings.Join(ack.Errors, "\n")
		if ack.Errors != nil {
			continue
		}
		isFinal := func() bool { return len(r.card(ref).Buttons) == 0 }
		if r.await("the form is answered", func() bool { return isFinal() || len(r.chat.Private(r.ana)) > private }); isFinal() {
			break
		}
		answer := r.chat.Private(r.ana)[private]
		if private, told = private+1, told+answer.Text; len(answer.Buttons) == 0 {
			break
		}
		form = r.click(answer, answer.Buttons[0]).Form
	}
	contains(r.t, told, "the least allowed is 4 characters")
	contains(r.t, r.finalCard(ref).Text, "reading: 1042.5", "leaking: No", "serial: A1B2", "due: 2026-03-14", "meter: Water", "seen: Damp")
}
