package relay_test

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"messrelay/channels"
	"messrelay/internal/secret"
	"messrelay/internal/testing/pgtest"
	"messrelay/internal/testing/sim"
	"messrelay/relay"
	"messrelay/store"
	"messrelay/store/postgres"
)

// replica returns a rig with the same chat, tenant and clock, on a database.
func (r *rig) replica(url string, view func(store.Cluster) store.Cluster, wrap func(channels.Platform) channels.Platform) *rig {
	db, err := postgres.Open(r.ctx, postgres.Options{URL: secret.New(url)})
	r.must(err)
	other := *r
	other.relay, other.bot = relay.New(relay.Options{Store: view(db), Clock: r.clock}), r.connect()
	other.bot.Platform = wrap(other.bot.Platform)
	r.t.Cleanup(func() {
		other.relay.Close()
		r.must(db.Close())
	})
	other.reload()
	return &other
}

// pausing stops just as it posts a card, too late for anything to call that off.
type pausing struct {
	fullPlatform
	paused, resumed chan struct{}
}

func (p pausing) PostCard(ctx context.Context, channel string, card channels.Card) (channels.Post, error) {
	close(p.paused)
	<-p.resumed
	return p.fullPlatform.PostCard(context.WithoutCancel(ctx), channel, card)
}

// stoppedClock has terms that seem to go on until a commit is refused.
type stoppedClock struct{ store.Cluster }

func (c stoppedClock) Join(ctx context.Context, answer func(context.Context, []byte) []byte) (store.Lease, error) {
	term, err := c.Cluster.Join(ctx, answer)
	belief, disabuse := context.WithCancel(context.Background())
	return &believedTerm{term, belief, disabuse}, err
}

type believedTerm struct {
	store.Lease
	belief   context.Context
	disabuse func()
}

func (t *believedTerm) Done() <-chan struct{} { return t.belief.Done() }
func (t *believedTerm) Err() error            { return t.belief.Err() }
func (t *believedTerm) Value(key any) any     { return t.belief.Value(key) }
func (t *believedTerm) Fenced() store.Store   { return believedStore{t.Lease.Fenced(), t} }

type believedStore struct {
	store.Store
	term *believedTerm
}

func (s believedStore) Commit(ctx context.Context, tenant store.Tenant, w store.Write) (store.Committed, error) {
	committed, err := s.Store.Commit(ctx, tenant, w)
	if err != nil && s.term.Lease.Err() != nil {
		s.term.disabuse()
	}
	return committed, err
}

func unchanged[T any](value T) T { return value }

func TestACardThatAPausedOwnerPostsLateIsDeleted(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	for name, view := range map[string]func(store.Cluster) store.Cluster{
		"its clock ran on":      unchanged[store.Cluster],
		"its clock stood still": func(c store.Cluster) store.Cluster { return stoppedClock{c} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			postLate(t, server.NewDatabase(t), view)
		})
	}
}

func postLate(t *testing.T, url string, view func(store.Cluster) store.Cluster) {
	r, _ := slackRig(t)
	r.tenant.Templates = t.TempDir()
	pause := pausing{paused: make(chan struct{}), resumed: make(chan struct{})}
	resume := sync.OnceFunc(func() { close(pause.resumed) })
	defer resume()
	r.replica(url, view, func(p channels.Platform) channels.Platform {
		pause.fullPlatform = p.(fullPlatform)
		return pause
	})
	next := r.replica(url, unchanged, unchanged)
	// A takeover goes by the templates that were last found good.
	r.must(os.WriteFile(filepath.Join(r.tenant.Templates, "card.tmpl"), []byte("{{"), 0o600))

	ref := next.ask("intent: Closed?")
	<-pause.paused
	r.must(pgtest.Exec(url, `UPDATE replicas SET expires = now() WHERE id IN (SELECT holder FROM leases)`))
	next.pass("the successor has posted", func() bool { return next.isDelivered(ref) })
	card, later := next.delivered(ref), r.clock.Now().Add(5*time.Minute)
	next.pass("it looks for doubles no more", func() bool { return r.clock.Now().After(later) })

	resume()
	next.pass("the double is posted and deleted", func() bool { return r.chat.Calls(sim.PostCard) == 2 && len(r.cards()) == 1 })
	same(r, "the card that stays", r.cards()[0].ID, card.ID)
}
