package telegram_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
)

func TestAnUpdateIsConfirmedOnlyOnceItIsStored(t *testing.T) {
	f := newFixture(t)
	var full atomic.Bool
	full.Store(true)
	f.relay.OnHear = func(context.Context, channels.Reply) error {
		if full.Load() {
			return errors.New("the disk is full")
		}
		return nil
	}
	_, card := f.card(f.Channel())
	f.Reply(f.ana, card, "first")
	f.Reply(f.ana, card, "second")
	stop := f.run()
	// A click gets past the replies, and its offset must not take them along.
	_, err := f.Click(f.ctx, f.ana, card, "Answer")
	must(t, err)
	equal(t, "tries", []string{next(f, f.relay.Replies).Text, next(f, f.relay.Replies).Text}, []string{"first", "first"})
	stop()
	equal(t, "unconfirmed", f.Unconfirmed(), 3)

	for len(f.relay.Replies) > 0 {
		<-f.relay.Replies
	}
	full.Store(false)
	f.run()
	f.await(func() bool { return f.Unconfirmed() == 0 })
	equal(t, "heard", []string{next(f, f.relay.Replies).Text, next(f, f.relay.Replies).Text}, []string{"first", "second"})
}

func TestOneChatDoesNotHoldUpAnother(t *testing.T) {
	f := newFixture(t)
	heard := make(chan struct{})
	f.relay.OnHear = func(ctx context.Context, r channels.Reply) error {
		if r.Text == "there" {
			close(heard)
		}
		select {
		case <-heard:
		case <-ctx.Done():
		}
		return nil
	}
	for _, text := range []string{"here", "there"} {
		_, card := f.card(f.AddChannel(text))
		f.Reply(f.ana, card, text)
	}
	f.run()
	f.await(func() bool { return f.Unconfirmed() == 0 })
}

func TestUpdatesAreHeardAfterTheirIDsStartAgain(t *testing.T) {
	f := newFixture(t)
	f.run()
	_, card := f.card(f.Channel())
	for _, text := range []string{"before", "after"} {
		f.Reply(f.ana, card, text)
		equal(t, "text", next(f, f.relay.Replies).Text, text)
		f.await(func() bool { return f.Unconfirmed() == 0 })
		f.RestartIDs()
	}
}

func TestAnAlbumThatIsSplitBetweenPollsIsOneReply(t *testing.T) {
	f := newFixture(t)
	post, card := f.card(f.Channel())
	for range 99 {
		f.Post(f.ana, f.Channel(), "chatter")
	}
	photo := sim.File{Type: "image/jpeg", Data: []byte("\xff\xd8\xff a door")}
	f.Reply(f.ana, card, "Both doors", photo, photo, photo)
	f.Reply(f.ana, card, "That is all")
	f.run()

	next(f, f.relay.Connections)
	equal(t, "replies that came before it was online", len(f.relay.Replies), 2)
	album := next(f, f.relay.Replies)
	equal(t, "album", []any{album.Root, album.Text, len(album.Files)}, []any{post.ID, "Both doors", 3})
	equal(t, "next", next(f, f.relay.Replies).Text, "That is all")
}

func TestAnotherUserOfTheBotIsNamed(t *testing.T) {
	f := newFixture(t)
	f.SetWebhook(true)
	f.run()
	says := func(problem string) {
		for !strings.Contains(next(f, f.relay.Statuses).Problem, problem) {
			t.Log("passing over an earlier status")
		}
	}
	says("has set a webhook")
	f.SetWebhook(false)
	next(f, f.relay.Connections)
	f.run()
	says("another relay or program uses this bot")
}

func TestNoErrorShowsTheToken(t *testing.T) {
	f := newFixture(t)
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://[bad"+r.URL.Path, http.StatusFound)
	}))
	defer echo.Close()
	gone := httptest.NewServer(nil)
	gone.Close()
	_, key, _ := strings.Cut(f.Token(), ":")
	f.Inject(sim.Fault{Call: sim.PostCard, Effect: sim.Unavailable})
	for address, want := range map[string]channels.Failure{
		f.APIURL(): channels.Uncertain, echo.URL: channels.Uncertain, gone.URL: channels.Temporary, gone.URL + "/%zz": channels.Temporary,
	} {
		_, err := open(t, f.Token(), address).PostCard(f.ctx, f.Channel(), channels.Card{Title: "Hello"})
		if err == nil || channels.Classify(err).Kind != want || strings.Contains(err.Error(), key) {
			t.Errorf("%s gave %v, want the kind %d and no token", address, err, want)
		}
	}

	err := open(t, "1:revoked", f.APIURL()).Run(f.ctx, f.relay)
	if err == nil || !strings.Contains(err.Error(), "@BotFather") || strings.Contains(err.Error(), "revoked") {
		t.Errorf("a revoked token gave %v", err)
	}
}

func TestPairingTakesOnlyItsCodeAndLeavesAnswersToCards(t *testing.T) {
	f := newFixture(t)
	_, card := f.card(f.Channel())
	topic, bo := f.AddTopic(f.AddChannel("forum"), "Chores"), f.AddStranger("Bo")
	f.Reply(f.ana, card, "sent while no relay ran")
	for kind, want := range map[string]string{"?start=": bo.ID, "?startgroup=": topic} {
		paired, err := f.bot.(channels.Pairer).Pair(f.ctx, func(link string) {
			must(t, f.Open(f.ana, link+"x", ""))
			must(t, f.Open(bo, strings.Replace(link, "?start=", kind, 1), topic))
		})
		must(t, err)
		equal(t, kind, paired, channels.Pairing{Channel: want, Who: channels.Person{ID: bo.ID, Name: "Bo"}})
	}
	f.run()
	equal(t, "the first reply", next(f, f.relay.Replies).Text, "sent while no relay ran")
}
