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

// checker has lost the server 1, and cannot reach the server 2.
type checker struct {
	channels.Platform
	asked map[string]int
}

func (c checker) IsGone(_ context.Context, server string) (bool, error) {
	if c.asked[server]++; server == "2" {
		return false, errors.New("down")
	}
	return server == "1", nil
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
	clock, chat := clockwork.NewFakeClock(), checker{asked: map[string]int{}}
	d := directory.New(directory.Options{
		Store: db, Drivers: drivers.All, Env: func(string) string { return "" }, Clock: clock, Log: slog.New(slog.DiscardHandler),
		Check: func(config.Tenant) error { return nil }, Serve: func(directory.Snapshot) error { return nil },
		ServeStored: func(map[string]*config.Tenant) error { return nil },
	})
	must(d.Start(t.Context(), config.Loaded{Config: config.Config{Connections: map[string]config.Connection{"bot": {Type: "telegram"}}}}))
	events := (&Service{Directory: d, Clock: clock, Platform: func(string) channels.Platform { return chat }}).EventsOf("bot")
	removed := map[string]bool{"1": true, "2": false, "3": false}
	for server := range removed {
		_, _, err := d.SignUp(t.Context(), directory.Signup{Name: server, Home: events.home(server), Channel: config.Proof{ID: server}})
		must(err)
	}
	for range 24 {
		_ = events.CheckSome(t.Context())
		clock.Advance(time.Hour)
	}
	for server, want := range removed {
		if r, _ := d.Get(server); botRemoved(r) != want || chat.asked[server] != 1 {
			t.Errorf("%s was asked about %d times, and is %+v", server, chat.asked[server], r.Suspension)
		}
	}
}
