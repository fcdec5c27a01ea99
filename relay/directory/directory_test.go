package directory

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/drivers"
	"messrelay/store"
	"messrelay/store/bolt"
)

// replica is a Directory that notes what it serves, and how many records it reads.
type replica struct {
	*Directory
	*counter
	t       *testing.T
	served  map[string]*config.Tenant
	changes int
}

type counter struct {
	store.Store
	read int
}

func (r *counter) State(ctx context.Context, tenant store.Tenant, prefix string) (map[string][]byte, error) {
	state, err := r.Store.State(ctx, tenant, prefix)
	if strings.HasPrefix(prefix, recordPrefix) {
		r.read += len(state)
	}
	return state, err
}

var signupLimits = config.Limits{OpenThreads: 7}

func newReplica(t *testing.T, db store.Store, clock clockwork.Clock) *replica {
	r := &replica{counter: &counter{Store: db}, t: t, served: map[string]*config.Tenant{}}
	r.Directory = New(Options{
		Store: r.counter, Drivers: drivers.All, Env: func(string) string { return "" }, Clock: clock, Log: slog.New(slog.DiscardHandler),
		Check: func(config.Tenant) error { return nil }, Serve: func(Snapshot) error { return nil },
		ServeStored: func(changed map[string]*config.Tenant) error {
			for name, tenant := range changed {
				r.served[name], r.changes = tenant, r.changes+1
			}
			return nil
		},
	})
	r.ok(r.Start(t.Context(), config.Loaded{Config: config.Config{SignupLimits: signupLimits, Connections: map[string]config.Connection{"bot": {Type: "discord"}}}}))
	return r
}

func openStore(t *testing.T) store.Store {
	db, err := bolt.Open(bolt.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func (r *replica) ok(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *replica) is(got any, want string) {
	r.t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		r.t.Fatalf("got %v, want %q", got, want)
	}
}

func (r *replica) signUp(space, channel int) error {
	_, _, err := r.SignUp(r.t.Context(), Signup{
		Name: fmt.Sprint("discord-", space), Home: homeOf(space),
		Channel: config.Proof{ID: fmt.Sprint(channel), Name: "Général 🌵"}, Admin: config.Proof{ID: "7"},
	})
	return err
}

func homeOf(space int) config.Home { return config.Home{Connection: "bot", Space: fmt.Sprint(space)} }

// write leaves data in a tenant, as its calls would.
func (r *replica) write(tenant store.Tenant) {
	_, err := r.Commit(r.t.Context(), tenant, store.Write{Decide: func(store.Snapshot) (store.Change, error) {
		return store.Change{State: map[string][]byte{"token/1": []byte("old")}}, nil
	}})
	r.ok(err)
}

func (r *replica) hasData(tenant store.Tenant) bool {
	state, err := r.State(r.t.Context(), tenant, "")
	r.ok(err)
	return len(state) > 0
}

func TestAChangeTouchesOneTenantOnEachReplica(t *testing.T) {
	db, clock := openStore(t), clockwork.NewFakeClock()
	a, b := newReplica(t, db, clock), newReplica(t, db, clock)
	// The other replica falls further behind than the log reaches.
	for i := 1; i <= logLength+2; i++ {
		a.ok(a.signUp(i, i))
	}
	b.ok(b.Refresh(t.Context()))
	b.is(len(b.served), fmt.Sprint(logLength+2))

	a.changes, a.read, b.changes, b.read = 0, 0, 0, 0
	a.ok(a.signUp(1, 1000))
	a.ok(a.signUp(1, 1000))
	b.is(b.signUp(2, 1000), "already belongs to another tenant")
	a.is([]int{a.changes, a.read, b.changes, b.read}, "[1 1 1 1]")
	a.is(names(b.served["discord-1"].Channels), "[general general-2]")
	a.is(b.served["discord-1"].Limits, fmt.Sprint(signupLimits))
}

func TestATenantOutlastsItsBotForAStatedTime(t *testing.T) {
	ctx, clock := t.Context(), clockwork.NewFakeClockAt(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	r := newReplica(t, openStore(t), clock)
	for space := 1; space <= 3; space++ {
		r.ok(r.signUp(space, space))
		r.write(store.Tenant(fmt.Sprint("discord-", space)))
		r.ok(r.SetPresence(ctx, homeOf(space), channels.Removed))
	}
	r.is(r.served["discord-1"].Suspended, "add the bot again by 2026-01-31")
	_, err := r.Suspend(ctx, "discord-3", "spam")
	r.ok(err)

	clock.Advance(KeptAfterRemoval - time.Hour)
	r.sweep(ctx, false)
	r.ok(r.SetPresence(ctx, homeOf(1), channels.Removed))
	r.ok(r.SetPresence(ctx, homeOf(2), channels.Present))
	r.ok(r.SetPresence(ctx, homeOf(3), channels.Present))
	r.is(r.signUp(3, 3), "suspended it: spam")
	r.is([]any{r.hasData("discord-1"), r.served["discord-2"].Suspended == ""}, "[true true]")

	clock.Advance(time.Hour)
	r.sweep(ctx, false)
	_, found := r.Find(homeOf(1))
	r.is([]any{found, r.served["discord-1"], r.hasData("discord-1"), r.hasData("discord-2"), r.hasData("discord-3")}, "[false <nil> false true true]")

	// What a call in flight writes after a deletion goes too, with the next sweep or the next tenant.
	r.write("discord-1")
	clock.Advance(sweepPause)
	r.sweep(ctx, false)
	_, err = r.Delete(ctx, "discord-2")
	r.ok(err)
	r.write("discord-2")
	r.ok(r.signUp(2, 1))
	r.is([]any{r.hasData("discord-1"), r.hasData("discord-2"), len(r.tenants)}, "[false false 2]")

	// A stranger gets nothing that a tenant of the file has left.
	r.write("discord-4")
	r.is(r.signUp(4, 4), "is in use")
}

func TestNeitherAnAbsenceNorAnOldBackupErasesATenant(t *testing.T) {
	ctx, clock := t.Context(), clockwork.NewFakeClockAt(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	r := newReplica(t, openStore(t), clock)
	for space := 1; space <= 2; space++ {
		r.ok(r.signUp(space, space))
		r.write(store.Tenant(fmt.Sprint("discord-", space)))
	}
	r.ok(r.SetPresence(ctx, homeOf(1), channels.Absent))
	r.ok(r.SetPresence(ctx, homeOf(2), channels.Removed))
	r.ok(r.SetPresence(ctx, homeOf(2), channels.Absent))

	clock.Advance(365 * 24 * time.Hour)
	r.sweep(ctx, true)
	r.sweep(ctx, false)
	r.is(r.served["discord-2"].Suspended, "add the bot again by 2027-01-08")
	clock.Advance(reprieve)
	r.sweep(ctx, false)
	r.is([]bool{r.hasData("discord-1"), r.hasData("discord-2")}, "[true false]")
	r.is(r.served["discord-1"].Suspended, "since 2026-01-01; its data is kept, so add the bot again at /install/")
}
