package outbox

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/tenant"
	"messrelay/relay/vault"
	"messrelay/store"
)

// AdHocWebhooks delivers the notes that bring a webhook of their own. Each URL gets an
// Outbox for as long as it has work.
type AdHocWebhooks struct {
	Planner *planner.Planner
	Feed    *feed.Feed

	mu   sync.Mutex
	open map[string]*Outbox
}

const (
	// MaxAdHocWebhooks is how many such webhooks may have work at once.
	MaxAdHocWebhooks = 64
	// adHocTimeout is how long one that cannot be reached is tried.
	adHocTimeout = 24 * time.Hour
)

// Run takes up the work that is in the store and all that follows, until ctx ends.
func (g *AdHocWebhooks) Run(ctx context.Context) {
	l, changes := g.Planner, feed.NewMailbox()
	defer g.Feed.Subscribe(l.Name, "", func(r store.Record) {
		if r.Webhook.URL != "" && r.Undelivered() {
			changes.Put(r)
		}
	})()
	defer g.close(func(*Outbox) bool { return true })
	for complete := false; ; {
		err := g.takeUp(ctx, changes.Take(), complete)
		var again <-chan time.Time
		if complete = err == nil; !complete && ctx.Err() == nil {
			l.Log.Error("cannot take up the notes for clients' webhooks", "error", err)
			again = l.Clock.After(historyDelay)
		}
		select {
		case <-ctx.Done():
			return
		case <-changes.Ready:
		case <-again:
		}
	}
}

// takeUp reads the store too, unless the changes so far are known to be complete.
func (g *AdHocWebhooks) takeUp(ctx context.Context, records []store.Record, complete bool) (err error) {
	if !complete {
		records, err = g.undelivered(ctx)
	}
	for _, r := range records {
		if err == nil && r.Webhook.URL != "" {
			err = g.serve(ctx, r)
		}
	}
	return err
}

func (g *AdHocWebhooks) undelivered(ctx context.Context) ([]store.Record, error) {
	records, _, err := g.Planner.Store.List(ctx, g.Planner.Name, store.Query{Kind: store.Note, Set: store.Undelivered})
	return records, err
}

// Destination makes the place that a note's own webhook is.
func (g *AdHocWebhooks) Destination(name string, hook store.Webhook) (*tenant.Destination, error) {
	w, err := config.ParseWebhook(hook.URL)
	if err != nil {
		return nil, err
	}
	w.Foreign, w.Allowed = hook.Foreign, g.Planner.Config.AllowPrivateWebhooks
	return g.Planner.NewDestination(name, "", config.Channel{Webhook: w}, nil)
}

func (g *AdHocWebhooks) serve(ctx context.Context, r store.Record) error {
	name := r.Deliveries[0].Destination
	g.mu.Lock()
	known, crowded := g.open[name] != nil, len(g.open) >= MaxAdHocWebhooks
	g.mu.Unlock()
	if known {
		return nil
	}
	if crowded {
		g.close((*Outbox).Idle)
	}
	var err error
	if r.Webhook.URL, err = g.Planner.Vault.OpenText(ctx, g.Planner.Name, r.Webhook.URL); errors.Is(err, vault.ErrOtherKey) {
		_, err = g.Planner.Update(ctx, r.Thread.Ref, failWithoutKey)
		return err
	} else if err != nil {
		return err
	}
	to, err := g.Destination(name, r.Webhook)
	if err != nil {
		return err
	}
	o := New(g.Planner, map[string]*tenant.Destination{name: to})
	if err := o.Start(ctx, g.Feed, Deaf{}); err != nil {
		o.Stop()
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open == nil {
		g.open = map[string]*Outbox{}
	}
	g.open[name] = o
	return nil
}

func failWithoutKey(r store.Record) (store.Record, error) {
	r.Deliveries = slices.Clone(r.Deliveries)
	for i := range r.Deliveries {
		r.Deliveries[i].State, r.Deliveries[i].Problem = store.Failed, "its webhook was stored with another key; send the note again"
	}
	return r, nil
}

func (g *AdHocWebhooks) close(done func(*Outbox) bool) {
	var stopping sync.WaitGroup
	defer stopping.Wait()
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.open, func(_ string, o *Outbox) bool {
		if !done(o) {
			return false
		}
		stopping.Go(o.Stop)
		return true
	})
}

// Busy returns the destinations for which such a note is waiting.
func (g *AdHocWebhooks) Busy(ctx context.Context) (map[string]bool, error) {
	records, err := g.undelivered(ctx)
	busy := map[string]bool{}
	for _, r := range records {
		if r.Webhook.URL != "" {
			busy[r.Deliveries[0].Destination] = true
		}
	}
	return busy, err
}

// hopeless reports whether a note's own webhook should be given up. No change to
// the config can mend its URL, so waiting for one would never end.
func (q *queue) hopeless(r store.Record, d store.Delivery, failure *channels.Error) bool {
	return r.Webhook.URL != "" && failure.Kind != channels.Uncertain &&
		(failure.Kind == channels.Broken || q.planner.Clock.Since(d.Queued) > adHocTimeout)
}
