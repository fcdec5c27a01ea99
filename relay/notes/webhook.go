package notes

import (
	"context"
	"crypto/sha256"
	"fmt"

	"messrelay/mess"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/outbox"
	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/running"
	"messrelay/store"
)

// toWebhook addresses a note to a URL alone. One that an issued token supplies is
// not the operator's, so it may lead only to a public address.
func (s Service) toWebhook(ctx context.Context, r store.Record, address string) (store.Record, error) {
	const longestURL = 2048
	r.Webhook = store.Webhook{URL: address, Foreign: s.Caller.Token != "", Token: s.Caller.Token}
	hash := sha256.Sum256(fmt.Appendf(nil, "%t %s", r.Webhook.Foreign, address))
	name := fmt.Sprintf("webhook:%x", hash[:12])
	if _, err := s.AdHoc.Destination(name, r.Webhook); err != nil || len(address) > longestURL {
		return r, mess.Refuse(mess.Invalid, "NOTIFY_HUMAN_WEBHOOK_URL cannot be used, so nothing was posted; give the whole address of a webhook, from https:// on")
	}
	var err error
	if r.Webhook.URL, err = s.Vault.SealText(ctx, s.Name, address); err != nil {
		return r, err
	}
	busy, err := s.AdHoc.Busy(ctx)
	if err == nil && !busy[name] && len(busy) >= outbox.MaxAdHocWebhooks {
		err = mess.Refuse(mess.OverLimit, "notes are already waiting for %d other webhooks; `mess-relay deliveries` shows why", outbox.MaxAdHocWebhooks)
	}
	return planner.WithDelivery(r, planner.NoteDelivery(r, name, r.Thread.Created)), err
}

// awaitFirstTry lets a note's result tell of a wrong URL, which nothing but a post can check.
func (s Service) awaitFirstTry(ctx context.Context, ref mess.Ref) (store.Record, error) {
	limited, cancel := context.WithTimeout(ctx, running.CheckTimeout)
	defer cancel()
	changed := feed.NewSignal()
	defer s.Feed.Subscribe(s.Name, ref, func(store.Record) { changed.Raise() })()
	for {
		r, err := s.Store.Get(ctx, s.Name, ref)
		if err != nil || len(r.Deliveries) == 0 || r.Deliveries[0].State != store.Queued {
			return r, err
		}
		select {
		case <-changed:
		case <-limited.Done():
			return r, nil
		}
	}
}
