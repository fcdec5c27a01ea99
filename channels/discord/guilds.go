package discord

import (
	"maps"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
)

// recountEvery is how often a new server makes the bot ask whether it needs more shards.
const recountEvery = 10 * time.Minute

// guild is a server as READY, GUILD_CREATE and GUILD_DELETE have it.
type guild struct {
	ID                string
	Unavailable       bool
	Channels, Threads []discordgo.Channel
}

// begun takes the servers of a new session, which knows nothing of what happened before it.
func (s *shard) begun(guilds []guild) {
	listed, crowded := map[string]bool{}, s.gaps.Crowded()
	for _, g := range guilds {
		if listed[g.ID] = true; crowded {
			s.await(g.ID)
		}
	}
	maps.DeleteFunc(s.Awaited, func(id string, _ time.Time) bool { return !crowded || !listed[id] })
	s.feeds.Purge() // Their messages may have been edited or deleted in the gap.
	s.events.enqueue(func() error {
		return channels.ServersOf(s.handler).Unlisted(s.ctx, func(id string) bool { return s.holds(id) && !listed[id] })
	})
	switch {
	case !crowded:
		s.events.announce(s.handler.Connected)
	case s.id == 0:
		s.events.announce(s.gaps.MissedDirect)
	}
}

// resumed follows the replay of what was missed. A small bot can afford to make sure.
func (s *shard) resumed() {
	if !s.gaps.Crowded() {
		s.events.announce(s.handler.Connected)
	}
}

// await notes that a server's events have stopped, unless they had already.
func (s *shard) await(id string) {
	if _, awaited := s.Awaited[id]; !awaited {
		s.Awaited[id] = s.Heard
	}
}

// guildCame follows READY, an outage or an invitation.
func (s *shard) guildCame(g guild) {
	if g.Unavailable {
		s.await(g.ID)
		return
	}
	heard, awaited := s.Awaited[g.ID]
	delete(s.Awaited, g.ID)
	crowded, bot := s.gaps.Crowded(), s.botID.Load()
	for _, channel := range slices.Concat(g.Channels, g.Threads) {
		// The other channels of so many servers would push those that are in use out of the cache.
		if channel.GuildID = g.ID; !crowded || bot != nil && channel.OwnerID == *bot {
			s.remember(&channel)
		}
	}
	var outlines []channels.Outline
	if awaited || crowded {
		outlines = g.outlines(heard)
	}
	s.events.enqueue(func() error {
		if err := channels.ServersOf(s.handler).Added(s.ctx, g.ID); err != nil {
			return err
		}
		if !awaited {
			s.recount()
		}
		if outlines == nil {
			return nil
		}
		return s.gaps.Missed(s.ctx, outlines)
	})
}

func (g guild) outlines(heard time.Time) (outlines []channels.Outline) {
	inThreads := map[string]string{}
	for _, t := range g.Threads {
		inThreads[t.ParentID] = slices.MaxFunc([]string{inThreads[t.ParentID], t.LastMessageID}, compareIDs)
	}
	for _, c := range g.Channels {
		if (room{kind: c.Type}).takesCards() {
			latest := slices.MaxFunc([]string{inThreads[c.ID], c.LastMessageID}, compareIDs)
			outlines = append(outlines, channels.Outline{Channel: c.ID, Latest: timeOf(latest), Heard: heard})
		}
	}
	return outlines
}

// recount adds shards before Discord insists. If it cannot be asked now, the next server will do.
func (g *gateway) recount() {
	if t, err := g.terms(g.ctx, recountEvery); err == nil {
		g.reshard(t.shards())
	}
}

// guildWent is an outage or a removal.
func (s *shard) guildWent(g guild) {
	if g.Unavailable {
		s.await(g.ID)
		return
	}
	delete(s.Awaited, g.ID)
	s.events.enqueue(func() error { return channels.ServersOf(s.handler).Removed(s.ctx, g.ID) })
}
