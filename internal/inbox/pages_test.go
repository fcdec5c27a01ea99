package inbox

import (
	"bufio"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/store"
)

func TestListsPageAndSearch(t *testing.T) {
	s := newSite(t)
	ana := s.signedIn("ana")
	ana.get(s.ask("intent: Feed the cat")).press("Answer", words("Gave her salmon"))
	for i := range pageSize + 1 {
		s.ask(fmt.Sprintf("intent: Water plant %02d", i))
	}

	first := ana.get("/").has("Water plant 25", "Water plant 01").lacks("Water plant 00", "Feed the cat")
	ana.get(first.find(`id="older"[^>]* href="([^"]+)"`)).has("Water plant 00", "Newest").lacks("Water plant 01", "Older")
	finished := ana.get("/?show=finished").has("Feed the cat").lacks("Water plant")
	if back := ana.get(finished.find(`class="row done" href="([^"]+)"`)).find(`id="back"[^>]* href="([^"]+)"`); back != "/?show=finished" {
		t.Errorf("a finished request leads back to %s", back)
	}
	ana.get("/?q=SALMON").has("Feed the cat").lacks("Water plant")
	ana.get("/?q=tuna").has("Nothing matches")
	ana.get("/requests/2026-03-01-999").is(http.StatusNotFound).has("Go to the inbox")
}

func TestAWithheldRequestIsMarked(t *testing.T) {
	s := newSite(t)
	path := s.ask("intent: Put the bins out, constraints: {timing: {not_before: 2h}}")
	ana := s.signedIn("ana")
	ana.get("/").has("Withheld")
	ana.get(path).has(`Withheld</strong> until <time datetime="2026-03-01T11:00:00Z">`)
}

func TestHostileTextStaysText(t *testing.T) {
	s := newSite(t)
	const hostile = `"'><x-evil onload=go()>{{.Token}} javascript:go() https://a.example/"onclick="go()` + "\u202e\x1b[31m"
	path := s.ask(fmt.Sprintf("intent: %[1]q, context: [%[1]q], options: [%[1]q], %[1]q: %[1]q, requires: [%[1]q]", hostile))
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
	s := newSite(t)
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

func TestANoteHasAPageAndIsInNoList(t *testing.T) {
	s := newSite(t)
	note := mess.OpenNote("note-abc", mess.Actor{ID: "builder"}, "mcp", s.clock.Now(), mess.Note{Text: "The backup has finished"})
	_, err := s.inbox.Load().opts.Auth.Store.Commit(t.Context(), "home", store.Write{Decide: func(store.Snapshot) (store.Change, error) {
		return store.Change{Put: []store.Record{{Kind: store.Note, Thread: note, Revision: 1, Read: 1}}}, nil
	}})
	s.must(err)
	ana := s.signedIn("ana")
	ana.get("/requests/note-abc").has("builder sent this note", "The backup has finished", "unanswered").lacks("text: ")
	ana.get("/?show=finished").lacks("The backup")
}
