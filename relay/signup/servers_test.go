package signup

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/drivers"
	"messrelay/relay/auth"
	"messrelay/relay/directory"
	"messrelay/relay/internal/journal"
	"messrelay/store"
	"messrelay/store/bolt"
)

// checker cannot reach the server 2.
type checker struct {
	channels.Platform
	channels.Installer
	presence map[string]channels.Presence
	roles    map[string]channels.Membership
	asked    map[string]int
}

func (c checker) Presence(_ context.Context, server string) (channels.Presence, error) {
	if c.asked[server]++; server == "2" {
		return channels.Present, errors.New("down")
	}
	return c.presence[server], nil
}

func (c checker) Membership(_ context.Context, _, user string) (channels.Membership, error) {
	return c.roles[user], nil
}

func TestEachServerAndItsAdminsAreAskedAboutOnceADay(t *testing.T) {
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
	chat := checker{presence: map[string]channels.Presence{"1": channels.Removed}, roles: map[string]channels.Membership{}, asked: map[string]int{}}
	people := &auth.Service{Store: db, Clock: clock, Journal: journal.New(db, clock, log), People: func(store.Tenant) (auth.People, error) { return auth.People{}, nil }}
	people.Chats.Revoked = func(store.Tenant) {}
	t.Cleanup(people.Journal.Close)
	d := directory.New(directory.Options{
		Store: db, Drivers: drivers.All, Env: func(string) string { return "" }, Clock: clock, Log: log,
		Check: func(config.Tenant) error { return nil }, Serve: func(directory.Snapshot) error { return nil },
		ServeStored: func(map[string]*config.Tenant) error { return nil },
	})
	must(d.Start(t.Context(), config.Loaded{Config: config.Config{Connections: map[string]config.Connection{"bot": {Type: "telegram"}}}}))
	s := &Service{Directory: d, Auth: people, Clock: clock, Log: log, Platform: func(string) channels.Platform { return chat }}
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

	signIn := func(user string) bool {
		who := channels.Identity{Person: channels.Person{ID: user}}
		standing, err := s.admit(ctx, s.bot("bot"), "3", who)
		if err == nil {
			_, err = s.enrol(ctx, "3", s.bot("bot").member(who.Person), standing)
		}
		return err == nil
	}
	admitted := func(want ...string) {
		t.Helper()
		got := slices.DeleteFunc([]string{"stays", "leaves", "leaves late", "stranger"}, func(user string) bool { return !signIn(user) })
		if !slices.Equal(got, want) {
			t.Fatalf("%q can sign in, want %q", got, want)
		}
	}
	maps.Copy(chat.roles, map[string]channels.Membership{"stays": channels.Admin, "leaves": channels.Admin, "leaves late": channels.Admin})
	admitted("stays", "leaves", "leaves late")
	clock.Advance(100 * 24 * time.Hour)
	pass(24)
	delete(chat.roles, "leaves")
	pass(24)
	delete(chat.roles, "leaves late")
	signIn("leaves late")

	chat.presence["3"] = channels.Absent
	pass(24)
	if r, _ := d.Get("3"); !r.Suspension.WithoutBot() || !r.Suspension.EraseAt.IsZero() {
		t.Errorf("with the bot absent, the tenant is %+v", r.Suspension)
	}
	admitted("stays")
	clock.Advance(roleMemory)
	admitted()
	chat.presence["3"] = channels.Present
	pass(1)
	admitted("stays")
}
