package slacksim_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/slacksim"
)

func TestAFormFromClickToClose(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	card := w.card()
	k := w.connect()
	form, click := w.openForm(k, card)
	equal(t, *form, sim.Form{
		ID: form.ID, Title: "Answer", TextRequired: true, TakesFiles: true,
		Inputs: []sim.Input{{Label: "Words"}, {Label: "Files"}},
	})
	equal(t, []string{click.text("actions.0.value"), click.text("container.message_ts")}, []string{"r1", card.ID})
	equal(t, w.call("views.open", "trigger_id", click.text("trigger_id"), "view", modal).text("error"), "exchanged_trigger_id")
	w.violated("once")

	for complaint, wait := range map[string]func() (sim.Ack, error){
		"Please complete this required field.": w.submit(form, ""),
		"There are too many files.":            w.submit(form, "a", photo, photo),
	} {
		ack, err := wait()
		must(t, err)
		equal(t, ack.Errors, []string{complaint})
	}

	wait := w.submit(form, "a")
	k.ack(k.read(), `{"response_action":"errors","errors":{"nowhere":"No"}}`)
	_, err := wait()
	equal(t, err != nil, true)
	w.violated("no input block")

	wait = w.submit(form, "a")
	k.ack(k.read(), `{"response_action":"errors","errors":{"words":"Say more"}}`)
	ack, _ := wait()
	equal(t, ack.Errors, []string{"Say more"})

	wait = w.submit(form, "a & <b>", photo)
	values := k.next().at("view.state.values")
	_, err = wait()
	must(t, err)
	equal(t, values.text("words.in.value"), "a & <b>")
	equal(t, w.get(values.text("files.in.files.0.url_private"), w.BotToken()).value, "pixels")
	_, err = w.submit(form, "again")()
	equal(t, err != nil, true)
}

func TestAFormMayFollowTheAck(t *testing.T) {
	w := newWorld(t, slacksim.Options{FormWait: waitLimit})
	card := w.card()
	k := w.connect()
	wait := w.click(card, "Claim")
	w.call("views.open", "trigger_id", k.next().text("trigger_id"), "view", modal)
	ack, err := wait()
	must(t, err)
	equal(t, ack.Form.Title, "Answer")
}

func TestInvalidViews(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	k := w.connect()
	wait := w.command("/mess")
	trigger := k.next().text("trigger_id")
	_, err := wait()
	must(t, err)
	open := func(view string) string {
		return w.call("views.open", "trigger_id", trigger, "view", view).text("error")
	}
	for _, c := range []struct{ old, new, complaint string }{
		{"Answer", strings.Repeat("x", 25), "/title"},
		{`"submit"`, `"close"`, "/submit is required"},
		{"r1", strings.Repeat("x", 3001), "/private_metadata"},
		{`"max_files":1`, `"max_files":11`, "/max_files"},
		{`"modal"`, `"home"`, "/type"},
	} {
		equal(t, open(strings.Replace(modal, c.old, c.new, 1)), "invalid_arguments")
		w.violated(c.complaint)
	}
	w.RemoveScope("files:read")
	equal(t, open(modal), "missing_scope")
	w.clock.Advance(16 * time.Second)
	equal(t, open(modal), "expired_trigger_id")
	w.violated("expired")
}

func TestCommandsAndResponseURLs(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	k := w.connect()
	wait := w.command("/mess mine")
	envelope := k.read()
	equal(t, envelope.text("payload.text"), "mine")
	k.ack(envelope, `{"text":"Open","blocks":[`+actions(button("Done", ""))+`]}`)
	_, err := wait()
	must(t, err)

	wait = w.click(w.Private(w.ana)[0], "Done")
	click := k.next()
	_, err = wait()
	must(t, err)
	equal(t, click.text("container.is_ephemeral")+click.text("message"), "true")
	respond := func(to doc, body string) string {
		return w.request(http.MethodPost, to.text("response_url"), "", "application/json", body).text("error")
	}
	for range 5 {
		equal(t, respond(click, `{"text":"Thanks","replace_original":true}`), "")
	}
	equal(t, respond(click, `{"text":"a"}`), "used_url")
	w.violated("5 times")
	equal(t, len(w.Private(w.ana)), 1)
	equal(t, w.Private(w.ana)[0].Text, "Thanks")

	w.clock.Advance(31 * time.Minute)
	equal(t, respond(envelope.at("payload"), `{"text":"a"}`), "expired_url")
	w.violated("30m")
}

func TestAppHome(t *testing.T) {
	w := newWorld(t, slacksim.Options{})
	k := w.connect()
	w.OpenHome(w.ana)
	for _, text := range []string{"Old", "New"} {
		w.call("views.publish", "user_id", w.ana.ID, "view", `{"type":"home","blocks":[`+section(plain(text))+","+actions(button("Claim", ""))+`]}`)
	}
	equal(t, k.next().text("event.type"), "app_home_opened")
	home, _ := w.Home(w.ana)
	equal(t, home.Text, "New")
	wait := w.click(home, "Claim")
	equal(t, k.next().text("container.type"), "view")
	_, err := wait()
	must(t, err)
}
