package intake

import (
	"context"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/relay/mail"
)

// room takes in what people write in a channel that is bridged to a room. It
// cannot echo: adapters drop what bots write, and a post gets no card where it
// was written.
type room struct {
	*destination
	bridge mail.Bridge
	// opened is when the bridge first ran. What was written before is left out.
	opened time.Time

	// What a survey has found waits here to be posted in order. Only keepUp uses them.
	messages []channels.Reply
	threads  []roomThread
}

// roomThread is a conversation that has yet to be read from its cursor.
type roomThread struct{ root, cursor string }

func newRoom(d *destination) *room {
	if d.at.Config.Room == "" {
		return nil
	}
	return &room{destination: d, bridge: mail.Bridge{Planner: d.planner, At: d.at}}
}

var roomTask = newCommand("room", func(d *destination, ctx context.Context, m channels.Reply) error {
	if d.room == nil {
		return nil
	}
	return d.room.hear(ctx, m)
})

// hear lets what was missed go first, if that does not take long.
func (r *room) hear(ctx context.Context, m channels.Reply) error {
	if s := r.surveying(); s != nil && !r.delayed.Load() {
		select {
		case <-s.done:
		case <-time.After(clickTimeout):
		}
	}
	return r.post(ctx, m)
}

func (r *room) post(ctx context.Context, m channels.Reply) error {
	if allowed, err := r.allows(ctx, m.Who); !allowed {
		return err
	}
	return r.bridge.Hear(ctx, m)
}

func (r *room) missed(messages ...channels.Reply) {
	for _, m := range messages {
		if !m.Sent.Before(r.opened) {
			r.messages = append(r.messages, m)
		}
	}
}

func (r *room) missedUnder(root string) {
	if thread := (roomThread{root: root}); !slices.Contains(r.threads, thread) {
		r.threads = append(r.threads, thread)
	}
}

// catchUp posts what has been found, even if some threads cannot be read yet.
func (r *room) catchUp() error {
	readErr := r.readThreads()
	slices.SortStableFunc(r.messages, func(a, b channels.Reply) int { return a.Sent.Compare(b.Sent) })
	for ; len(r.messages) > 0; r.messages = r.messages[1:] {
		if err := r.post(r.ctx, r.messages[0]); err != nil {
			return err
		}
	}
	return readErr
}

func (r *room) readThreads() error {
	for ; len(r.threads) > 0; r.threads = r.threads[1:] {
		thread := &r.threads[0]
		replies, cursor, err := channels.HistoryOf(r.at.Link.Platform).History(r.background, channels.Post{Channel: r.at.Config.ID, ID: thread.root}, thread.cursor)
		r.missed(replies...)
		if thread.cursor = cursor; err != nil && channels.MayMend(err) {
			return err
		} else if err != nil {
			r.planner.Log.Error("cannot read a room's missed messages", "destination", r.at.Name, "problem", err)
		}
	}
	return nil
}

// Follows implements channels.Follower.
func (h handler) Follows(channel string) bool {
	return roomAmong(h.destinationsAt(channels.Origin{Channel: channel}, "")) != nil
}

func roomAmong(destinations []*destination) *room {
	for _, d := range destinations {
		if d.room != nil {
			return d.room
		}
	}
	return nil
}
