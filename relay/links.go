package relay

import (
	"context"
	"errors"
	"sync"
	"time"

	"messrelay/channels"
	"messrelay/relay/internal/peer"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// linksFor keeps the links that can go on.
func (r *Relay) linksFor(connections map[string]Connection) map[string]*tenant.Link {
	links := map[string]*tenant.Link{}
	for name, c := range connections {
		if links[name] = r.links[name]; links[name] == nil || links[name].Platform != c.Platform {
			links[name] = &tenant.Link{Name: name, Type: c.Type, Platform: c.Platform}
			links[name].SetLease(r.linkLease(name))
			if pacer, paced := c.Platform.(channels.Pacer); paced && r.replica.cluster != nil {
				pacer.SharePace(sharedPace(r.replica.cluster, name))
			}
		}
	}
	return links
}

// longestTurn is as far ahead as a bot's calls are booked.
const longestTurn = time.Minute

func sharedPace(cluster store.Cluster, connection string) channels.SharedPace {
	return func(ctx context.Context, every time.Duration, burst int) error {
		wait, err := cluster.Spend(ctx, store.Allowance{Name: peer.ConnectionLease(connection), Every: every, Burst: burst}, 1, longestTurn)
		switch {
		case err != nil:
			return err
		case wait > longestTurn:
			return errors.New("the bot has too many calls waiting")
		}
		select {
		case <-time.After(wait):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *Relay) linkLease(name string) tenant.Lease {
	return r.replica.leaseOf(peer.ConnectionLease(name))
}

// stopLinks stops all but those of next that still have their lease.
func (r *Relay) stopLinks(next map[string]*tenant.Link) {
	var stopping sync.WaitGroup
	for link, stop := range r.receiving {
		if next[link.Name] != link || link.Lease() != r.linkLease(link.Name) {
			stopping.Go(stop)
			delete(r.receiving, link)
		}
	}
	stopping.Wait()
}

// runLinks receives the events of each link that has its lease here.
func (r *Relay) runLinks(links map[string]*tenant.Link) {
	for name, link := range links {
		if r.receiving[link] != nil {
			continue
		}
		if link.SetLease(r.linkLease(name)); !link.Lease().Standby() {
			r.receiving[link] = r.runLink(link)
		}
	}
}

func (r *Relay) runLink(link *tenant.Link) (stop func()) {
	ctx, cancel := context.WithCancel(link.Lease().LeaseContext())
	var running sync.WaitGroup
	running.Go(func() {
		handler := r.router.Handler(ctx, link, r.services.Log)
		if err := link.Platform.Run(ctx, handler); err != nil && ctx.Err() == nil {
			handler.Status(channels.Status{Problem: err.Error()})
		}
	})
	return func() {
		cancel()
		running.Wait()
		link.SetStatus(channels.Status{})
	}
}
