package inbox

import (
	"bufio"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"messrelay/relay/auth"
	"messrelay/relay/notes"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func TestListsPageAndSearch(t *testing.T) {
	s := newRig(t)
	ana := s.signedIn("ana")
	ana.get(s.ask("intent: Feed the cat")).press("Answer", words("Gave her salmon"))
	for i := range pageSize + 1 {
		s.ask(fmt.Sprintf("intent: Water plant %02d", i))
	}

	first := ana.get("/").has("Water plant 50", "Water plant 01").lacks("Water plant 00", "Feed the cat")
	ana.get(first.find(`id="more"[^>]* href="([^"]+)"`)).has("Water plant 00", "Back to the top").lacks("Water plant 01", ">More<")
	finished := ana.get("/?show=finished").has("Feed the cat").lacks("Water plant")
	if back := ana.get(finished.find(`class="row done" href="([^"]+)"`)).find(`id="back"[^>]* href="([^"]+)"`); back != "/?show=finished&tenant=home#row-2026-03-01-001" {
		t.Errorf("a finished request leads back to %s", back)
	}
	ana.get("/?q=SALMON").has("Feed the cat").lacks("Water plant")
	ana.get("/?q=tuna").has("Nothing matches")
	ana.get("/requests/2026-03-01-999").is(http.StatusNotFound).has("Go to the inbox")
}

func TestAWithheldRequestIsMarked(t *testing.T) {
	s := newRig(t)
	path := s.ask("intent: Put the bins out, constraints: {timing: {not_before: 2h}}")
	ana := s.signedIn("ana")
	ana.get("/").has("Withheld")
	ana.get(path).has(`Withheld</strong> until <time datetime="2026-03-01T11:00:00Z">`)
}

func TestHostileTextStaysText(t *testing.T) {
	s := newRig(t)
	const hostile = `"'><x-evil onload=go()>{{.Token}} javascript:go() https://a.example/"onclick="go()` + "\u202e\x1b[31m"
	path := s.ask(fmt.Sprintf("intent: %[1]q, context: [%[1]q], options: [%[1]q], details: %[1]q, %[1]q: %[1]q, requires: [%[1]q]", hostile))
	ana := s.signedIn(hostile)
	open := ana.get(path)
	for _, shown := range []page{
		open, ana.get("/"), ana.get("/?q=" + url.QueryEscape(hostile)), ana.get(path + "?form=" + url.QueryEscape(hostile)),
		s.stranger().get(s.link("home", hostile, auth.SignIn{})),
		open.press("Claim").press("Give a time", words(hostile)),
		open.reply(words(hostile), upload(`<x-evil onload=go()>.txt`, []byte("x"))),
	} {
		shown.has("<x-evil onload=go()>{{.Token}}").lacks("<x-evil", `"onclick`, `href="javascript`, "\u202e", "\x1b")
	}
}

func TestAddressesBecomeLinksThatHideNothing(t *testing.T) {
	for text, want := range map[string][]string{
		"See https://a.example/x?y=1#z, or (http://b.example:8080).":  {"https://a.example/x?y=1#z", "http://b.example:8080"},
		"https://bank.example@evil.example/":                          nil,
		"请看https://a.example/wiki/中文，或（https://b.example/Go_(game)）。": {"https://a.example/wiki/中文", "https://b.example/Go_(game)"},
		"javascript:go() ftp://a.example":                             nil,
	} {
		var links []string
		whole := ""
		for _, s := range spans(text) {
			if whole += s.Text; s.Link {
				links = append(links, s.Text)
			}
		}
		if whole != text || !slices.Equal(links, want) {
			t.Errorf("%q became %q with the links %q", text, whole, links)
		}
	}
}

func TestTheStreamTellsOfChangesUntilSignOut(t *testing.T) {
	s := newRig(t)
	ana := s.signedIn("ana")
	resp, err := ana.client.Get(s.url + "/events")
	s.must(err)
	defer resp.Body.Close()
	stream, events := bufio.NewScanner(resp.Body), make(chan string)
	go func() {
		defer close(events)
		for stream.Scan() {
			if strings.HasPrefix(stream.Text(), "data:") {
				events <- stream.Text()
			}
		}
	}()
	<-events

	// The stream begins to follow a moment after its first event.
	path := s.ask("intent: Watch the oven")
	shown, bo := ana.get(path), s.signedIn("bo")
	stir := func() (open bool) {
		for i := 0; ; i++ {
			select {
			case _, open = <-events:
				return open
			default:
				bo.get(path).reply(words(fmt.Sprint("Still on ", i)))
			}
		}
	}
	if !stir() {
		t.Fatal("the stream ended")
	}
	ana.post("/signout", url.Values{"token": {shown.token()}})
	for heard := 0; stir(); heard++ {
		if heard > 100 {
			t.Fatal("the stream goes on after signing out")
		}
	}
}

func TestNotesAndFollowUpsAreNewToEachPersonUntilSeen(t *testing.T) {
	s := newRig(t)
	ana, bo, path := s.signedIn("ana"), s.signedIn("bo"), s.ask("intent: Feed the cat")
	ana.get(path).press("Done")
	s.clock.Advance(time.Minute)
	ana.get(s.ask("intent: Walk the dog")).press("Done")
	s.clock.Advance(time.Minute)
	sent, err := ops.Notify.Call(t.Context(), s.agent(), notes.Message{Text: "The backup has finished"})
	s.must(err)
	_, err = ops.Send.Call(t.Context(), s.agent(), requests.Sending{Text: fmt.Sprintf("- answer: {re: %s, value: Which tin?}", s.thread(path).Ref)})
	s.must(err)
	note := requestPath(string(sent.Thread.Ref))

	ana.get(note + "?hidden")
	ana.get("/").has("New note", "New message").lacks("Walk the dog", "Not waiting for you")
	ana.get("/?only=notes").has("The backup").lacks("Feed the cat")
	ana.get(note).has("house sent this note", "The backup has finished").lacks("text: ")
	ana.get(path).has("Which tin?")
	ana.get("/").has("Nothing needs you")
	ana.get("/?show=finished").has("The backup").find(`(?s)(Feed the cat).*Walk the dog`)
	bo.get("/").find(`(?s)(The backup).*Not waiting for you.*Feed the cat`)
	s.clock.Advance(7 * 24 * time.Hour)
	bo.get("/").has("Nothing needs you")
}

func TestOpenRequestsAreOrderedByWhoIsNeededAndHowSoon(t *testing.T) {
	s := newRig(t)
	ana := s.signedIn("ana")
	s.signedIn("bo").get(s.ask("intent: Taken, priority: urgent")).press("Claim")
	for _, fields := range []string{"Urgent, priority: urgent", "Soon, needed_by: 20m", "Elevated, priority: elevated", "Tonight, needed_by: 9h", "Plain", "Idle, priority: background"} {
		s.ask("intent: Task " + fields)
	}
	ana.get("/").find(`(?s)(Task Urgent).*Task Soon.*Task Elevated.*Task Tonight.*Task Plain.*Task Idle.*Not waiting for you.*Taken`)
	ana.get("/?only=urgent").has("Task Urgent", "Taken").lacks("Task Soon")
	ana.get("/?only=mine").has("None here")
}

func TestSearchIgnoresAccents(t *testing.T) {
	s := newRig(t)
	ana := s.signedIn("ana")
	s.ask("intent: Café in Łódź or Straße, context: [Jose's]")
	for _, words := range []string{"cafe", "CAFÉ", "cafe\u0301", "lodz", "strasse", "José’s"} {
		ana.get("/?q=" + url.QueryEscape(words)).has("Café in")
	}
}
