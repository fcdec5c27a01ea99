package discordsim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
)

const modal = `{"type":9,"data":{"custom_id":"form","title":"Answer","components":[
	{"type":18,"label":"Text","component":{"type":4,"custom_id":"text","style":2,"max_length":10}},
	{"type":18,"label":"Files","component":{"type":19,"custom_id":"files","required":false}}]}}`

// pending is an interaction as the bot sees it, while the person waits.
type pending struct {
	*socket
	payload
	outcome func() (sim.Ack, error)
}

func (s *socket) receives(act func() (sim.Ack, error)) pending {
	s.t.Helper()
	var ack sim.Ack
	done := make(chan error, 1)
	go func() {
		var err error
		ack, err = act()
		done <- err
	}()
	return pending{s, s.event("INTERACTION_CREATE"), func() (sim.Ack, error) {
		err := <-done
		return ack, err
	}}
}

func (s *socket) click(on sim.Message, label string) pending {
	return s.receives(func() (sim.Ack, error) { return s.Click(s.ctx, s.ana, on, label) })
}

func (p pending) answer(body string) answer {
	return p.call("POST", "/interactions/"+p.ID+"/"+p.Token+"/callback", body)
}

func (p pending) hook(method, path, fields string) answer {
	return p.call(method, "/webhooks/"+p.BotID()+"/"+p.Token+path, "{"+quiet+","+fields+"}")
}

func TestAnInteractionIsAnsweredOnceAndInTime(t *testing.T) {
	clock := clockwork.NewFakeClock()
	f := start(t, discordsim.Options{Clock: clock, AckWithin: 3 * time.Second, HeartbeatInterval: time.Hour})
	card := f.card(claimRow)
	_, err := f.Click(f.ctx, f.ana, card, "Claim")
	equal(t, err != nil, true)
	s := f.connect(withContent)

	late := s.click(card, "Claim")
	f.must(clock.BlockUntilContext(f.ctx, 2)) // the heartbeat watchdog and the click
	clock.Advance(3 * time.Second)
	late.answer(`{"type":6}`).is(404, 10062)
	_, err = late.outcome()
	equal(t, err != nil, true)

	p := s.click(card, "Claim")
	p.hook("POST", "", `"content":"early"`).is(404, 10015)
	f.violated("before the interaction was answered")
	p.answer(`{"type":7,"data":{`+quiet+`,"content":`+text(2001)+`}}`).is(400, 50035)
	f.violated("content: must")
	p.answer(`{"type":6}`).is(204, 0)
	_, err = p.outcome()
	f.must(err)
	f.Redeliver(1)
	p.answer(`{"type":6}`).is(400, 40060)
	equal(t, f.Violations(), nil)
	p.answer(modal).is(400, 40060)
	f.violated("a second answer")

	p.hook("PATCH", "/messages/@original", `"content":"Done","components":[]`).is(200, 0)
	equal(t, f.Messages(f.Channel())[0].Buttons, nil)
	p.hook("POST", "", `"content":"for you","flags":64`).is(200, 0)
	equal(t, f.Private(f.ana)[0].Text, "for you")
	equal(t, len(f.history(f.Channel(), "")), 1)
	clock.Advance(15 * time.Minute)
	p.hook("POST", "", `"content":"late"`).is(401, 50027)
}

func TestFormsCarryTextAndFiles(t *testing.T) {
	f := start(t, discordsim.Options{AckWithin: waitLimit})
	s := f.connect(withContent)
	p := s.click(f.card(`"components":[{"type":1,"components":[{"type":3,"custom_id":"menu","options":[{"label":"Answer","value":"v"}]}]}]`), "Answer")
	equal(t, string(p.Data), `{"component_type":3,"custom_id":"menu","id":2,"values":["v"]}`)
	for broken, violation := range map[[2]string]string{
		{`"Answer"`, text(46)}:                 "title: must",
		{`"Text"`, text(46)}:                   "label: must",
		{`"files"`, `"text"`}:                  "used twice",
		{`"required":false`, `"min_values":0`}: "unless required is false",
	} {
		p.answer(strings.Replace(modal, broken[0], broken[1], 1)).is(400, 50035)
		f.violated(violation)
	}
	p.answer(modal).is(204, 0)
	ack, err := p.outcome()
	f.must(err)
	equal(t, *ack.Form, sim.Form{
		ID: p.ID, Title: "Answer", TextRequired: true, TakesFiles: true,
		Inputs: []sim.Input{{Label: "Text"}, {Label: "Files"}},
	})

	for _, unsendable := range []string{"", "far too long a text"} {
		refused, err := f.Submit(f.ctx, f.ana, ack.Form, unsendable)
		f.must(err)
		equal(t, len(refused.Errors), 1)
	}
	p = s.receives(func() (sim.Ack, error) { return f.Submit(f.ctx, f.ana, ack.Form, "Closed", photo) })
	equal(t, strings.Contains(string(p.Data), `"value":"Closed"`), true)
	equal(t, strings.Contains(string(p.Data), "/ephemeral-attachments/"), true)
	p.answer(modal).is(400, 50035)
	f.violated("cannot answer the submit")
}

func TestCommandsMustBeRegistered(t *testing.T) {
	f := start(t, discordsim.Options{AckWithin: waitLimit})
	s := f.connect(withContent)
	run := func() (sim.Ack, error) { return sim.Ack{}, f.Command(f.ctx, f.ana, f.Channel(), "/mess") }
	_, err := run()
	equal(t, err != nil, true)
	path := "/applications/" + f.BotID() + "/commands"
	f.call("PUT", path, `[{"name":"Mess","description":"List"}]`).is(400, 50035)
	f.violated("lower-case")
	f.call("PUT", path, `[{"name":"mess","description":"List"}]`).is(200, 0)
	equal(t, f.HasCommand("/mess"), true)

	p := s.receives(run)
	p.answer(`{"type":6}`).is(400, 50035)
	f.violated("began on a message")
	p.answer(`{"type":5,"data":{"flags":64}}`).is(204, 0)
	equal(t, f.Private(f.ana), nil)
	p.hook("POST", "", `"content":"Nothing is open"`).is(200, 0)
	equal(t, f.Private(f.ana)[0].Text, "Nothing is open")
}
