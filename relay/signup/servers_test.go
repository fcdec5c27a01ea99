package signup

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/drivers"
	"messrelay/relay/directory"
	"messrelay/store/bolt"
)

// checker cannot reach the server 2.
type checker struct {
	channels.Platform
	channels.Installer
	presence map[string]channels.Presence
	asked    map[string]int
}

func (c checker) Presence(_ context.Context, server string) (channels.Presence, error) {
	if c.asked[server]++; server == "2" {
		return channels.Present, errors.New("down")
	}
	return c.presence[server], nil
}

func TestEachServerIsAskedAboutOnceADay(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := bolt.Open(bolt.Options{Dir: t.TempDir()})
	must(err)
	t.Cleanup(func() { must(db.Close()) })
	ctx, clock, log := t.Context(), clockwork.NewFakeClock(), slog.New(slog.DiscardHandler)
	chat := checker{presence: map[string]channels.Presence{"1": channels.Removed}, asked: map[string]int{}}
	d := directory.New(directory.Options{
		Store: db, Drivers: drivers.All, Env: func(string) string { return "" }, Clock: clock, Log: log,
		Check: func(config.Tenant) error { return nil }, Serve: func(directory.Snapshot) error { return nil },
		ServeStored: func(map[string]*config.Tenant) error { return nil },
	})
	must(d.Start(t.Context(), config.Loaded{Config: config.Config{Connections: map[string]config.Connection{"bot": {Type: "telegram"}}}}))
	s := &Service{Directory: d, Clock: clock, Log: log, Platform: func(string) channels.Platform { return chat }}
	events := s.EventsOf("bot")
	removed := map[string]bool{"1": true, "2": false, "3": false}
	for server := range removed {
		_, _, err := d.SignUp(t.Context(), directory.Signup{Name: server, Home: events.home(server), Channel: config.Proof{ID: server}})
		must(err)
	}
	pass := func(hours int) {
		for range hours {
			_ = events.CheckSome(ctx)
			clock.Advance(time.Hour)
		}
	}
	pass(24)
	for server, want := range removed {
		if r, _ := d.Get(server); r.Suspension.EraseAt.IsZero() == want || chat.asked[server] != 1 {
			t.Errorf("%s was asked about %d times, and is %+v", server, chat.asked[server], r.Suspension)
		}
	}

	chat.presence["3"] = channels.Absent
	pass(24)
	if r, _ := d.Get("3"); !r.Suspension.WithoutBot() || !r.Suspension.EraseAt.IsZero() {
		t.Errorf("with the bot absent, the tenant is %+v", r.Suspension)
	}
	taken := func(want int) {
		t.Helper()
		if got := s.placesTaken("bot"); got != want {
			t.Errorf("%d places are taken, want %d", got, want)
		}
	}
	taken(3)
	clock.Advance(directory.KeptAfterRemoval)
	taken(1)
	chat.presence["3"] = channels.Present
	pass(1)
	taken(2)
}
