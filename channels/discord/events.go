package discord

import (
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"messrelay/channels"
	"messrelay/internal/sleep"
)

const (
	// maxBacklog is how many events may wait for a slow handler. A new session begins with up to 2,500.
	maxBacklog = 8192
	// maxAttempts is how often an event is tried before history must bring it.
	maxAttempts = 6
)

// events takes one shard's events off its socket's goroutine. Messages are handled one at
// a time and in order; each interaction starts at once.
type events struct {
	*gateway
	working sync.WaitGroup

	queue chan func() error
	// missed is set when an event was given up, until a catch-up has been asked for.
	missed atomic.Bool
}

func startEvents(g *gateway) *events {
	e := &events{gateway: g, queue: make(chan func() error, maxBacklog)}
	e.working.Go(e.work)
	return e
}

// stop lets the events that are waiting be handled, unless the Run has ended. It reports whether all were.
func (e *events) stop() (all bool) {
	close(e.queue)
	e.working.Wait()
	return !e.missed.Load()
}

func (e *events) work() {
	for handle := range e.queue {
		err := e.ctx.Err()
		if err == nil {
			err = e.persist(handle)
		}
		if err != nil && e.ctx.Err() == nil {
			e.log.Warn("a Discord event could not be handled", "cause", err)
		}
		if err != nil && channels.MayMend(err) {
			e.missed.Store(true)
		}
		if len(e.queue) == 0 && e.ctx.Err() == nil && e.missed.Swap(false) {
			e.handler.Connected()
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
		if sleep.On(e.ctx, e.clock, max(pauses.NextBackOff(), min(channels.Classify(err).RetryAfter, longestPause))) != nil {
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

// announce tells the handler of a gap, after the events before it.
func (e *events) announce(gap func()) {
	e.enqueue(func() error {
		gap()
		return e.ctx.Err()
	})
}

func (e *events) interacted(i interaction) {
	// A repeat cannot be answered again.
	if repeat, _ := e.interactions.ContainsOrAdd(i.ID, struct{}{}); !repeat {
		e.working.Go(func() { e.interact(i) })
	}
}

func (e *events) written(m message) {
	if m.isFromPerson() {
		e.enqueue(func() error { return e.hear(m) })
	}
}

// receive must not block: it runs on the socket's goroutine.
func (e *events) receive(name string, data json.RawMessage) (err error) {
	switch name {
	case "MESSAGE_UPDATE":
		err = with(data, func(m message) {
			// A link preview that appears is no edit.
			if m.isFromPerson() && (!m.Edited.IsZero() || m.isCommandAnswer()) {
				e.forgetFeed(m.ChannelID)
				e.written(m)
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
	case "GUILD_ROLE_CREATE", "GUILD_ROLE_UPDATE":
		err = with(data, func(change struct{ Role role }) { e.knownRoles.Add(change.Role.ID, change.Role) })
	}
	return err
}

func with[T any](data json.RawMessage, use func(T)) error {
	event, err := decode[T](data, nil)
	if err == nil {
		use(event)
	}
	return err
}

func (e *events) hear(m message) error {
	bot, err := e.self(e.ctx)
	if err != nil {
		return err
	}
	// Most messages are talk in channels that the bot has nothing to do with, and must cost no call.
	in := room{id: m.ChannelID, guild: m.GuildID}
	if m.GuildID == "" || m.ChannelType == nil || (room{kind: *m.ChannelType}).isThread() {
		if in, err = e.room(e.ctx, m.ChannelID); err != nil {
			return err
		}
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
