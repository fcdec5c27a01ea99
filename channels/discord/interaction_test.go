package discord_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/internal/testing/sim/discordsim"
)

// slowList is a relay whose List waits to be released.
type slowList struct {
	channels.Handler
	asked, released chan struct{}
}

func (s slowList) Command(ctx context.Context, where channels.Origin, who channels.Person, words string) (channels.Listing, error) {
	close(s.asked)
	select {
	case <-s.released:
	case <-ctx.Done():
	}
	return s.Handler.Command(ctx, where, who, words)
}

func TestASlowListingIsDeferred(t *testing.T) {
	f := start(t, discordsim.Options{})
	relay := slowList{f.relay, make(chan struct{}), make(chan struct{})}
	go func() { f.ended <- f.bot.Run(f.ctx, relay) }()
	t.Cleanup(func() { <-f.ended }) //nolint:errcheck // Only its end matters here.
	f.online()

	acknowledged := make(chan error, 1)
	go func() { acknowledged <- f.server.Command(f.ctx, f.ana, f.channel, "/mess") }()
	next(f, relay.asked)
	f.clock.Advance(2 * time.Second)
	f.must(next(f, acknowledged))
	close(relay.released)
	f.toldPrivately("Nothing is open")
}

func TestAClickIsAnsweredThroughAnOutageAndOnlyOnce(t *testing.T) {
	f := start(t, discordsim.Options{})
	var callbacks atomic.Int32
	f.tap(func(w http.ResponseWriter, r *http.Request) bool {
		lost := strings.HasSuffix(r.URL.Path, "/callback") && callbacks.Add(1) == 1
		if lost {
			w.WriteHeader(http.StatusBadGateway)
		}
		return lost
	})
	f.connect()
	_, shown := f.post("card1")
	for range 2 {
		_, err := f.server.Click(f.ctx, f.ana, shown, "Claim")
		f.must(err)
		f.server.Redeliver(1)
	}
	equal(f, len(f.relay.Clicks), 2)
	equal(f, callbacks.Load(), 3)
}

func TestAFormThatCannotBeStoredStaysOpen(t *testing.T) {
	f := start(t, discordsim.Options{})
	var callbacks atomic.Int32
	f.tap(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/callback") {
			callbacks.Add(1)
		}
		return false
	})
	f.relay.OnAct = func(_ context.Context, click channels.Click) (channels.Response, error) {
		switch {
		case !click.Submitted:
			return channels.Response{Form: &channels.Form{Choice: click.Choice}}, nil
		case click.Text == "fails":
			return channels.Response{}, errors.New("disk full")
		}
		return channels.Response{Notice: "Passed on"}, nil
	}
	f.connect()
	_, shown := f.post("card1")
	ack, err := f.server.Click(f.ctx, f.ana, shown, "Claim")
	f.must(err)
	next(f, f.relay.Clicks)

	watching, giveUp := context.WithTimeout(f.ctx, 200*time.Millisecond)
	defer giveUp()
	_, err = f.server.Submit(watching, f.ana, ack.Form, "fails")
	equal(f, errors.Is(err, context.DeadlineExceeded), true)
	first := next(f, f.relay.Clicks)

	_, err = f.server.Submit(f.ctx, f.ana, ack.Form, "works")
	f.must(err)
	equal(f, next(f, f.relay.Clicks).ID, first.ID)
	equal(f, callbacks.Load(), 2)
}
