package discord

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"messrelay/channels/internal/adapter"
)

// feedLife is how long a feed is kept unused. It spans one catch-up, with its
// pauses for rate limits.
const feedLife = 5 * time.Minute

// feed is a stretch of a channel that has been read once for all of its cards.
type feed struct {
	// refreshes counts the reads to the end of the channel that have begun.
	refreshes atomic.Int64

	mu sync.Mutex
	// expiry forgets a feed that is not used again.
	expiry *time.Timer
	// fresh is the number of the last refresh that succeeded.
	fresh int64
	// messages holds those that could matter with an ID in (from, upTo].
	messages   []message
	from, upTo string
}

// forgetFeed drops what has been read of a channel, as when a message in it has changed.
func (p *Platform) forgetFeed(channel string) { p.feeds.Remove(channel) }

// repliesInChannel returns what stands under a card outside its thread, after
// an ID, and how far the channel has been read.
func (p *Platform) repliesInChannel(ctx context.Context, in room, bot, card, after string) ([]message, string, error) {
	from := after
	if in.isDirect() {
		from = card // a plain message belongs to this card only until the next one
	}
	messages, upTo, err := p.readFeed(ctx, in, from)
	if err != nil {
		return nil, "", err
	}
	var replies []message
	latest := card
	for _, m := range messages {
		if m.isCard(bot) {
			latest = m.ID
			continue
		}
		if compareIDs(m.ID, after) <= 0 {
			continue
		}
		under := root{id: latest}
		if m.repliesTo() != "" {
			if under, err = p.rootInChannel(ctx, in, bot, m); err != nil {
				return nil, "", err
			}
		}
		if under.id == card {
			replies = append(replies, m)
		}
	}
	return replies, slices.MaxFunc([]string{after, upTo}, compareIDs), nil
}

// readFeed returns a channel's messages after an ID, fetching only the pages
// that no other card has. Pages read before a failure are kept.
func (p *Platform) readFeed(ctx context.Context, in room, from string) ([]message, string, error) {
	f := adapter.GetOrAdd(p.feeds, in.id, &feed{})
	begun := f.refreshes.Load()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.expiry == nil {
		f.expiry = time.AfterFunc(feedLife, func() { p.forgetFeed(in.id) })
	}
	if f.from == "" {
		f.from, f.upTo = from, from
	}
	f.expiry.Reset(feedLife)
	relevant := func(page []message) (kept []message) {
		for _, m := range page {
			if in.isDirect() || m.repliesTo() != "" {
				kept = append(kept, m)
			}
		}
		return kept
	}

	// A refresh that began while this call waited for the lock serves it too.
	if f.fresh <= begun {
		refresh := f.refreshes.Add(1)
		err := p.readAfter(ctx, in.id, f.upTo, func(page []message) {
			f.messages, f.upTo = append(f.messages, relevant(page)...), page[len(page)-1].ID
		})
		if err != nil {
			return nil, "", err
		}
		f.fresh = refresh
	}
	for compareIDs(from, f.from) < 0 {
		page, err := p.page(ctx, in.id, "before", offsetID(f.from, 1))
		if err != nil {
			return nil, "", err
		}
		f.messages, f.from = append(relevant(page), f.messages...), "0"
		if len(page) == pageSize {
			f.from = offsetID(page[0].ID, -1)
		}
	}
	first, _ := slices.BinarySearchFunc(f.messages, message{ID: offsetID(from, 1)}, byAge)
	return slices.Clip(f.messages[first:]), f.upTo, nil
}
