package relay

import (
	"context"
	"crypto/sha256"
	"fmt"

	"messrelay/mess"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/ledger"
	"messrelay/relay/internal/outbox"
	"messrelay/store"
)

// toWebhook addresses a note to a URL alone. One that an issued token supplies is
// not the operator's, so it may lead only to a public address.
func (s *Session) toWebhook(ctx context.Context, t *running, r store.Record, address string) (store.Record, error) {
	const longestURL = 2048
	r.Webhook = store.Webhook{URL: address, Foreign: s.caller.Token != "", Token: s.caller.Token}
	hash := sha256.Sum256(fmt.Appendf(nil, "%t %s", r.Webhook.Foreign, address))
	name := fmt.Sprintf("webhook:%x", hash[:12])
	if _, err := t.guests.Destination(name, r.Webhook); err != nil || len(address) > longestURL {
		return r, mess.Refuse(mess.Invalid, "NOTIFY_HUMAN_WEBHOOK_URL cannot be used, so nothing was posted; give the whole address of a webhook, from https:// on")
	}
	busy, err := t.guests.Busy(ctx)
	if err == nil && !busy[name] && len(busy) >= outbox.MaxGuests {
		err = mess.Refuse(mess.OverLimit, "notes are already waiting for %d other webhooks; `mess-relay deliveries` shows why", outbox.MaxGuests)
	}
	return ledger.WithDelivery(r, ledger.NoteDelivery(r, name, r.Thread.Created)), err
}

// awaitFirstTry lets a note's result tell of a wrong URL, which nothing but a post can check.
func (t *running) awaitFirstTry(ctx context.Context, ref mess.Ref) (store.Record, error) {
	patience, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	changed := feed.NewSignal()
	defer t.feed.Subscribe(t.Name, ref, func(store.Record) { changed.Raise() })()
	for {
		r, err := t.Store.Get(ctx, t.Name, ref)
		if err != nil || len(r.Deliveries) == 0 || r.Deliveries[0].State != store.Queued {
			return r, err
		}
		select {
		case <-changed:
		case <-patience.Done():
			return r, nil
		}
	}
}
