package relay_test

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/webhook"
	"messrelay/config"
	"messrelay/internal/drivers"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/vault"
	"messrelay/store"
	"messrelay/store/bolt"
)

// rig is a relay on a real store, with a clock that the test moves. The chat,
// if there is one, runs in real time. The other rig_*_test.go files hold its callers,
// its chat and its mirror.
type rig struct {
	t     *testing.T
	ctx   context.Context
	clock *clockwork.FakeClock
	store *bolt.Store
	// through, if set, stands between the relay and the store.
	through store.Store
	relay   *relay.Relay
	tenant  config.Tenant
	// key is the vault's.
	key string
	// neighbours are served beside it.
	neighbours map[string]config.Tenant

	chat    sim.Chat
	connect func() relay.Connection
	bot     relay.Connection
	ana     sim.Person
}

func newRig(t *testing.T) *rig {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx, key: "a key", clock: clockwork.NewFakeClockAt(time.Now().Add(time.Second)), tenant: config.Tenant{
		Zone: time.UTC, Limits: config.Limits{Attachment: 1 << 20, Storage: 1 << 30, OpenThreads: 1000},
	}}
	var err error
	r.store, err = bolt.Open(bolt.Options{Dir: t.TempDir()})
	r.must(err)
	t.Cleanup(func() { r.must(r.store.Close()) })
	return r
}

// start runs a relay on the store, as after a restart if one ran before.
func (r *rig) start() *rig {
	r.t.Helper()
	if r.launch(); r.chat != nil {
		r.await("the bot is connected", r.chat.Connected)
	}
	return r
}

// launch is start without waiting for the bot to connect.
func (r *rig) launch() *rig {
	r.t.Helper()
	r.relay = relay.New(relay.Options{Store: cmp.Or[store.Store](r.through, r.store), Vault: r.vault(), Clock: r.clock, OpenWebhook: openWebhook, OpenDevice: drivers.OpenDevice})
	r.t.Cleanup(r.relay.Close)
	if r.chat != nil {
		r.bot = r.connect()
	}
	r.reload()
	return r
}

func (r *rig) vault() *vault.Vault {
	v, err := vault.New(r.ctx, r.store, config.Config{SecretKey: secret.New(r.key)})
	r.must(err)
	return v
}

func (r *rig) stop() {
	r.t.Helper()
	r.relay.Close()
	if r.chat != nil {
		r.poll("the bot has gone", 0, func() bool { return !r.chat.Connected() })
	}
}

func (r *rig) reload() {
	r.t.Helper()
	setup := relay.Setup{Tenants: map[string]config.Tenant{"home": r.tenant}, PublicURL: "https://mess.example"}
	maps.Copy(setup.Tenants, r.neighbours)
	if r.chat != nil {
		setup.Connections = map[string]relay.Connection{"bot": r.bot}
	}
	r.must(r.relay.Configure(setup))
}

// settle waits until something holds, with the clock still.
func (r *rig) settle(what string, holds func() bool) { r.t.Helper(); r.poll(what, 0, holds) }

// pass waits until something holds, and lets time pass meanwhile.
func (r *rig) pass(what string, holds func() bool) { r.t.Helper(); r.poll(what, time.Second/4, holds) }

func (r *rig) poll(what string, step time.Duration, holds func() bool) {
	r.t.Helper()
	for !holds() {
		select {
		case <-r.ctx.Done():
			r.t.Fatalf("gave up waiting until %s", what)
		case <-time.After(2 * time.Millisecond):
			r.clock.Advance(step)
		}
	}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) refused(err error, code mess.Code, text string) {
	r.t.Helper()
	if mess.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		r.t.Fatalf("got %v (%s), want a refusal (%s) that says %q", err, mess.CodeOf(err), code, text)
	}
}

func same[T comparable](r *rig, what string, got, want T) {
	r.t.Helper()
	if got != want {
		r.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// skip moves the clock, and waits until the timers and cards have caught up.
func (r *rig) skip(ref string, d time.Duration) {
	r.t.Helper()
	r.clock.Advance(d)
	r.pass("nothing is due", func() bool {
		record, err := r.store.Get(r.ctx, "home", mess.Ref(ref))
		r.must(err)
		return (record.WakeAt.IsZero() || record.WakeAt.After(r.clock.Now())) && !record.Undelivered()
	})
}

func openWebhook(w config.Webhook) (channels.OneWay, error) {
	return webhook.New(webhook.Options{URL: w.URL, Format: string(w.Format), NewOnly: w.NewOnly, Foreign: w.Foreign, Allowed: w.Allowed})
}
