package inbox

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"messrelay/mess"
)

func TestEveryAction(t *testing.T) {
	s := newRig(t)
	ana := s.signedIn("ana")
	for _, c := range []struct {
		fields  string
		presses []string
		text    string
		status  mess.Status
		said    string
	}{
		{"", []string{"Claim"}, "", mess.Claimed, ""},
		{"", []string{"Done"}, "", mess.Completed, ""},
		{"", []string{"Answer"}, "Shut\r\nand locked", mess.Completed, "Shut\nand locked"},
		{"", []string{"Ask"}, "Which one?", mess.NeedsInput, "Which one?"},
		{"", []string{"Decline"}, "Away", mess.Declined, "Away"},
		{"", []string{"Claim", "Release"}, "", mess.Pending, ""},
		{"", []string{"Claim", "Release", "Claim"}, "", mess.Claimed, ""},
		{"", []string{"Claim", "Can't do"}, "Stuck", mess.Failed, "Stuck"},
		{"", []string{"Claim", "Report progress"}, "Halfway", mess.InProgress, "Halfway"},
		{"", []string{"Claim", "Put on hold"}, "Rain", mess.OnHold, "Rain"},
		{"", []string{"Claim", "Give a time"}, "20m", mess.Claimed, "eta: 2026-03-01T09:20:00Z"},
		{"response_hint: [image]", []string{"Done"}, "No camera", mess.Completed, "No camera"},
		{"response_hint: [confirmation]", []string{"Yes"}, "", mess.Completed, "Yes\nconfirmation: true"},
		{"response_hint: [confirmation]", []string{"No"}, "", mess.Completed, "No\nconfirmation: false"},
		{"options: [Tea, Coffee]", []string{"Coffee"}, "", mess.Completed, "Coffee"},
		{"options: [a, b, c, d, e, f, g]", []string{"g"}, "", mess.Completed, "g"},
		{"confirm_before: true", []string{"Request go-ahead"}, "Go?", mess.NeedsConfirmation, "Go?"},
	} {
		path := s.ask("intent: " + strings.Join(c.presses, " then ") + ", " + c.fields)
		shown := ana.get(path)
		for _, label := range c.presses[:len(c.presses)-1] {
			shown = shown.press(label).is(http.StatusOK)
		}
		shown.press(c.presses[len(c.presses)-1], words(c.text)).is(http.StatusOK)

		thread := s.thread(path)
		last := thread.Messages[len(thread.Messages)-1]
		if said := mess.Words(last.Content()); thread.Status != c.status || said != c.said || last.From.ID != "ana" || last.Channel != "web" {
			t.Errorf("%v: got %s and %q from %s by %s, want %s and %q", c.presses, thread.Status, said, last.From, last.Channel, c.status, c.said)
		}
	}
}

func TestAReplyCarriesALocationAndTypedCommands(t *testing.T) {
	s := newRig(t)
	path := s.ask("intent: Find the van")
	ana := s.signedIn("ana")
	ana.get(path).reply(part{name: "location", value: `{"lat": 91, "lng": 0}`}).is(http.StatusUnprocessableEntity).has("no place on Earth")
	ana.get(path).reply(part{name: "location", value: `north`}).is(http.StatusUnprocessableEntity)
	ana.get(path).reply(words("Here"), part{name: "location", value: `{"lat": 38.5, "lng": -9.25}`}).
		has("Passed on to house", "mlat=38.500000&mlon=-9.250000").
		reply(words("!done Parked")).has("Done by ana")
	ana.get(path).lacks("Thank you!")
}

func TestAnEstimateIsSaidOnceAndInWords(t *testing.T) {
	s := newRig(t)
	path := s.ask("intent: Fetch the parcel")
	s.signedIn("ana").get(path).press("Claim").reply(words("!eta 20m")).has("ana expects to finish by").lacks("eta: ")
}

func TestAFormSentTwiceActsOnce(t *testing.T) {
	s := newRig(t)
	path := s.ask("intent: Count the chairs")
	shown := s.signedIn("ana").get(path)
	shown.reply(words("Four"))
	shown.reply(words("Four")).is(http.StatusOK)
	shown.reply(words("No, five")).reply(words("No, five"))

	var said []string
	for _, m := range s.thread(path).Answers() {
		said = append(said, mess.Words(m.Content()))
	}
	if want := []string{"Four", "No, five", "No, five"}; !slices.Equal(said, want) {
		t.Errorf("the agent got %q, want %q", said, want)
	}
}

func TestARefusalKeepsWordsAndFiles(t *testing.T) {
	s := newRig(t)
	path := s.ask("intent: Read the meter")
	ana, bo := s.signedIn("ana"), s.signedIn("bo")
	stale := ana.get(path)
	kept := stale.press("Ask", words(" "), upload("dial.txt", []byte("?"))).is(http.StatusUnprocessableEntity).has("Write your question")
	kept.find(`(?s)<dialog id="sheet-ask"[^>]* open>.*?name="kept" value="\w+ (dial.txt)"`)
	held := bo.get(path).press("Claim")

	refused := stale.send(path+"/answer", words("4711 </textarea>"), upload("meter.txt", []byte("4711"))).
		is(http.StatusUnprocessableEntity).has("bo has this one").lacks(">Answer<", ">Release<")
	if kept := refused.find(`(?s)id="text-reply"[^>]*>\n(.*?)</textarea>`); kept != "4711 </textarea>" {
		t.Errorf("the page came back with %q", kept)
	}
	held.press("Release")
	refused.send(path+"/answer", words("4711"), part{name: "kept", value: refused.find(`name="kept" value="([^"]+)"`)}).has("Done by ana", "meter.txt")

	// The form has gone by now, so the words wait in the reply box.
	late := held.send(path+"/ask", words("Which meter?")).has("already closed")
	if kept := late.find(`(?s)id="text-reply"[^>]*>\n(.*?)</textarea>`); kept != "Which meter?" {
		t.Errorf("the reply box came back with %q", kept)
	}
}

func TestBadFormsChangeNothing(t *testing.T) {
	s := newRig(t)
	path := s.ask("intent: Scan the receipts")
	ana := s.signedIn("ana")
	shown, before := ana.get(path), len(s.thread(path).Messages)
	const refused = http.StatusUnprocessableEntity

	shown.reply(upload("big.bin", make([]byte, 3<<20)), words("All of them")).is(refused).has("big.bin", "the limit is 1 MiB", "All of them")
	shown.reply(slices.Repeat([]part{upload("a.txt", []byte("a"))}, 11)...).is(refused).has("10 files")
	shown.reply(words(strings.Repeat("x", mess.MaxTextBytes+1))).is(refused).has("1 MiB")
	shown.reply(slices.Repeat([]part{words("x")}, maxParts)...).is(refused)
	shown.reply(part{name: "kept", value: "../../relay.db x"}).is(http.StatusNotFound)
	shown.reply(upload("", nil)).is(refused).has("nothing to send")
	for _, length := range []int{0, 20, len(picture(90, 90)) - 20} {
		shown.reply(upload("door.png", picture(90, 90)[:length])).is(refused).has("Only part of door.png")
	}
	shown.send(path + "/option?option=x").is(refused)
	shown.send(path + "/explode").is(refused).has("not an action")

	body, kind := encode(part{name: "token", value: shown.token()}, words("Cut off"), upload("a.txt", []byte("whole")))
	for _, missing := range []int{len(kind) - 24, len(kind) - 19, body.Len() - strings.Index(body.String(), "Content-Type")} {
		cut := strings.NewReader(body.String()[:body.Len()-missing])
		ana.do(http.MethodPost, path+"/reply", cut, "Content-Type", kind, "Accept", "text/plain").is(refused).has("did not arrive whole")
	}
	if after := len(s.thread(path).Messages); after != before {
		t.Errorf("the thread went from %d messages to %d", before, after)
	}
}
