package discord

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	lru "github.com/hashicorp/golang-lru/v2"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
)

const (
	// maxBacklog is how many events may wait for a slow handler.
	maxBacklog = 4096
	// maxAttempts is how often an event is tried before history must bring it.
	maxAttempts = 6
)

// events takes events off the socket's goroutine. Messages are handled one at
// a time and in order; each interaction starts at once.
type events struct {
	*Platform
	handler channels.Handler
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	queue chan func() error
	// missed is set when an event was given up, until a catch-up has been asked for.
	missed atomic.Bool
	// interactions holds the IDs of those already seen.
	interactions *lru.Cache[string, struct{}]
}

func startEvents(ctx context.Context, p *Platform, h channels.Handler) *events {
	e := &events{Platform: p, handler: h, queue: make(chan func() error, maxBacklog), interactions: adapter.NewCache[struct{}]()}
	e.ctx, e.cancel = context.WithCancel(ctx)
	e.running.Go(e.work)
	return e
}

func (e *events) stop() {
	e.cancel()
	e.running.Wait()
}

func (e *events) work() {
	for {
		select {
		case <-e.ctx.Done():
			return
		case handle := <-e.queue:
			if err := e.persist(handle); err != nil && e.ctx.Err() == nil {
				e.log.Warn("a Discord event could not be handled", "cause", err)
				if channels.MayMend(err) {
					e.missed.Store(true)
				}
			}
			if len(e.queue) == 0 && e.missed.Swap(false) {
				e.handler.Connected()
			}
		}
	}
}

// persist retries in place. Discord takes no acknowledgement, so it would
// never send an event again.
func (e *events) persist(handle func() error) error {
	const longestPause = 5 * time.Second
	pauses := newBackoff(longestPause)
	for attempt := 1; ; attempt++ {
		err := handle()
		if err == nil || !channels.MayMend(err) || attempt == maxAttempts {
			return err
		}
		if adapter.Sleep(e.ctx, e.clock, max(pauses.NextBackOff(), min(channels.Classify(err).RetryAfter, longestPause))) != nil {
			return err
		}
	}
}

func (e *events) enqueue(handle func() error) {
	select {
	case e.queue <- handle:
	default:
		e.missed.Store(true)
	}
}

func (e *events) connected() {
	e.feeds.Purge() // Their messages may have been edited or deleted in the gap.
	e.enqueue(func() error {
		e.handler.Connected()
		return nil
	})
}

// receive must not block: it runs on the socket's goroutine.
func (e *events) receive(name string, data json.RawMessage) {
	var err error
	switch name {
	case "INTERACTION_CREATE":
		err = with(data, func(i interaction) {
			// A repeat cannot be answered again.
			if repeat, _ := e.interactions.ContainsOrAdd(i.ID, struct{}{}); !repeat {
				e.running.Go(func() { e.interact(i) })
			}
		})
	case "MESSAGE_CREATE", "MESSAGE_UPDATE":
		err = with(data, func(m message) {
			if name == "MESSAGE_CREATE" {
				m.Edited = time.Time{}
			} else if m.Edited.IsZero() && !m.isCommandAnswer() {
				return // a link preview has appeared
			}
			if m.isFromPerson() {
				if name == "MESSAGE_UPDATE" {
					e.forgetFeed(m.ChannelID)
				}
				e.enqueue(func() error { return e.hear(m) })
			}
		})
	case "MESSAGE_DELETE", "MESSAGE_DELETE_BULK":
		err = with(data, func(d deletion) {
			e.forgetFeed(d.Channel)
			e.enqueue(func() error { return e.deleted(d) })
		})
	case "MESSAGE_REACTION_ADD":
		err = with(data, func(r reactionAdded) { e.enqueue(func() error { return e.vote(r) }) })
	case "THREAD_DELETE":
		err = with(data, func(thread discordgo.Channel) {
			e.remember(&thread)
			e.enqueue(func() error { return e.deleted(deletion{IDs: []string{thread.ID}, Channel: thread.ID}) })
		})
	case "CHANNEL_CREATE", "CHANNEL_UPDATE", "THREAD_CREATE", "THREAD_UPDATE":
		err = with(data, func(channel discordgo.Channel) { e.remember(&channel) })
	case "GUILD_CREATE":
		err = with(data, e.rememberGuild)
	case "GUILD_ROLE_CREATE", "GUILD_ROLE_UPDATE":
		err = with(data, func(change struct{ Role role }) { e.knownRoles.Add(change.Role.ID, change.Role) })
	}
	if err != nil {
		e.log.Warn("a Discord event could not be decoded", "event", name, "cause", err)
	}
}

func with[T any](data json.RawMessage, use func(T)) error {
	event, err := decode[T](data, nil)
	if err == nil {
		use(event)
	}
	return err
}

type guildContents struct {
	ID                string
	Channels, Threads []discordgo.Channel
}

func (e *events) rememberGuild(guild guildContents) {
	for _, channel := range append(guild.Channels, guild.Threads...) {
		channel.GuildID = guild.ID
		e.remember(&channel)
	}
}

func (e *events) hear(m message) error {
	in, bot, err := e.roomAndBot(e.ctx, m.ChannelID)
	if err != nil {
		return err
	}
	under, err := e.rootOf(e.ctx, in, bot, m)
	if err != nil || under.id == "" && !channels.Follows(e.handler, in.id) && !e.isToBot(e.ctx, m, in, bot) {
		return err
	}
	return e.handler.Hear(e.ctx, e.replyOf(e.ctx, m, in, bot, under))
}

// deletion has an ID for a single message, and IDs for those that went in bulk.
type deletion struct {
	ID      string   `json:"id"`
	IDs     []string `json:"ids"`
	Channel string   `json:"channel_id"`
}

func (e *events) deleted(d deletion) error {
	in, err := e.room(e.ctx, d.Channel)
	if err != nil {
		return err
	}
	if d.ID != "" {
		if err := e.handler.ReplyDeleted(e.ctx, in.origin(), d.ID); err != nil {
			return err
		}
		d.IDs = append(d.IDs, d.ID)
	}
	for _, id := range d.IDs {
		// The only card inside a thread is the first message of a forum post.
		if in.isThread() {
			if id != in.id {
				continue
			}
			if parent, err := e.room(e.ctx, in.parent); err != nil || !parent.isForum() {
				return err
			}
		}
		e.handler.CardDeleted(e.ctx, in.origin(), id)
	}
	return nil
}
