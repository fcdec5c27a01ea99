package discord

import (
	"context"
	"encoding/json"
	"maps"
	"time"
)

const (
	// bookmarkEvery is how often a busy shard stores its position. After a crash, the events of that long come again.
	bookmarkEvery = 5 * time.Second
	// lastBookmarkWithin bounds what storing it adds to a shutdown.
	lastBookmarkWithin = 2 * time.Second
)

// bookmark lets a crowded bot's next Run resume its sessions, so that Discord itself replays what
// was missed. Where they have ended, it says since when to read. Its JSON is stored.
type bookmark struct {
	// API is the address that the sessions came from.
	API    string     `json:"api"`
	Shards []position `json:"shards"`
}

// position is how far a shard has come.
type position struct {
	Session session `json:"session,omitzero"`
	// Heard is the time of the last message.
	Heard time.Time `json:"heard,omitzero"`
	// Awaited holds the servers that send no events until their GUILD_CREATE, each with Heard as it was then.
	Awaited map[string]time.Time `json:"awaited,omitempty"`
}

// session is what a resume needs, beside the token. It has no ID until Discord says READY.
type session struct {
	ID           string `json:"id"`
	Address      string `json:"address"`
	Sequence     int64  `json:"sequence"`
	ReadsContent bool   `json:"reads_content"`
}

func (p position) clone() position {
	awaited := map[string]time.Time{}
	maps.Copy(awaited, p.Awaited)
	p.Awaited = awaited
	return p
}

// earliest is where a shard starts that takes servers from all of these.
func earliest(positions []position) position {
	first := position{}.clone()
	for _, p := range positions {
		maps.Copy(first.Awaited, p.Awaited)
		if first.Heard.IsZero() || !p.Heard.IsZero() && p.Heard.Before(first.Heard) {
			first.Heard = p.Heard
		}
	}
	return first
}

// positions is called with the gateway's lock held.
func (set *shardSet) positions() (all []position) {
	for _, s := range set.shards {
		all = append(all, s.handled)
	}
	return all
}

// loadBookmark returns a position for each shard. Without one, a single shard finds out how many there should be.
func (g *gateway) loadBookmark() []position {
	var stored bookmark
	if g.gaps.Crowded() {
		data, err := g.gaps.Bookmark(g.ctx)
		if data != nil {
			stored, err = decode[bookmark](data, err)
		}
		if err != nil {
			g.log.Warn("cannot read how far Discord's events were handled", "cause", err)
		}
	}
	if len(stored.Shards) == 0 || stored.API != g.api.base.String() {
		return []position{{}}
	}
	return stored.Shards
}

// bookmarkSoon has the position stored once the events before it are handled.
func (s *shard) bookmarkSoon() {
	if !s.moved || s.clock.Since(s.bookmarked) < bookmarkEvery || !s.gaps.Crowded() {
		return
	}
	at := s.clone()
	s.bookmarked, s.moved = s.clock.Now(), false
	s.events.enqueue(func() error {
		if !s.events.missed.Load() {
			s.bookmark(s.ctx, at)
		}
		return nil
	})
}

// finish ends the shard's events, and stores its position if none was left.
func (s *shard) finish() {
	if all := s.events.stop(); all && s.gaps.Crowded() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), lastBookmarkWithin)
		defer cancel()
		s.bookmark(ctx, s.clone())
	}
}

// bookmark only logs a failure, after which more is replayed than need be.
func (s *shard) bookmark(ctx context.Context, at position) {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.mu.Lock()
	s.handled = at
	data, _ := json.Marshal(bookmark{s.api.base.String(), s.latest.positions()}) // A plain struct always encodes.
	s.mu.Unlock()
	if err := s.gaps.SetBookmark(ctx, data); err != nil && ctx.Err() == nil {
		s.log.Warn("cannot store how far Discord's events have been handled", "cause", err)
	}
}
