package office

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/ledger"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// Bridge brings what people write in a chat into a room.
type Bridge struct {
	Ledger *ledger.Ledger
	At     *tenant.Destination
}

// progress says how far a bridge has listened. Its JSON is stored.
type progress struct {
	// Opened is when the bridge first ran. What was written before is left out.
	Opened time.Time `json:"opened"`
	// Heard is a time up to which nothing was missed.
	Heard time.Time `json:"heard"`
}

func (b Bridge) key() string {
	c := b.At.Config
	return "mail/bridge/" + c.Room + "/" + c.ID + "/"
}

func (b Bridge) alias(id string) string { return "said:" + b.At.Name + ":" + id }

// Since returns the time from which the chat must be read after a gap.
func (b Bridge) Since(ctx context.Context) (time.Time, error) {
	// Events can be dropped a while before the gap is noticed, and clocks differ.
	const overlap = 5 * time.Minute
	c, err := load[progress](ctx, b.Ledger, b.key())
	if err == nil && c.Opened.IsZero() {
		c.Opened = b.Ledger.Now()
		err = b.CaughtUp(ctx, c.Opened)
	}
	return slices.MaxFunc([]time.Time{c.Opened, c.Heard.Add(-overlap)}, time.Time.Compare), err
}

// CaughtUp records that nothing before a time was missed.
func (b Bridge) CaughtUp(ctx context.Context, until time.Time) error {
	_, err := b.Ledger.Store.Commit(ctx, b.Ledger.Name, writing([]string{b.key()}, func(d *draft) error {
		b.advance(d, until)
		return nil
	}))
	return err
}

func (b Bridge) advance(d *draft, until time.Time) {
	c := get[progress](d, b.key())
	if c.Opened.IsZero() {
		c.Opened = until
	}
	if until.After(c.Heard) {
		c.Heard = until
		set(d, b.key(), c)
	}
}

// Hear makes a post of a person's message, once however often it is heard. An
// edit is a new post that replies to the first. behind is set while earlier messages
// may still be missing, and keeps the bridge's progress where it is.
func (b Bridge) Hear(ctx context.Context, m channels.Reply, behind bool) error {
	note := mess.Note{Room: b.At.Config.Room, Text: wordsOf(m)}
	if note.Text == "" {
		return nil
	}
	id, sent, parents := m.ID, m.Sent, []string{ledger.PostAlias(b.At.Name, m.Root), b.alias(m.Root)}
	if !m.Edited.IsZero() {
		id, sent, parents = id+"@"+strconv.FormatInt(m.Edited.UnixMicro(), 10), m.Edited, []string{b.alias(m.ID)}
		note.Text = "[edited] " + note.Text
	}
	now := b.Ledger.Now()
	if sent = sent.UTC().Truncate(time.Millisecond); sent.IsZero() || sent.After(now) {
		sent = now
	}
	p, err := newPosting(ctx, b.Ledger, note, "")
	if err != nil {
		return err
	}
	write := writing(append(p.keys(), b.key()), func(d *draft) error {
		if _, heard := d.Aliased[b.alias(id)]; heard {
			return ledger.ErrUnchanged
		}
		for _, alias := range parents {
			if parent, known := d.Aliased[alias]; known {
				p.note.InReplyTo = parent.Thread.Ref
			}
		}
		r, _ := p.record(d, b.Ledger.ActorOf(b.At.Link.Type, m.Who), string(b.At.Link.Type), sent, b.At.Name)
		r.Aliases = append(r.Aliases, b.alias(id))
		if d.change.Put = []store.Record{r}; !behind {
			b.advance(d, sent)
		}
		return nil
	})
	write.Aliases = append([]string{b.alias(id)}, parents...)
	if _, err = b.Ledger.Store.Commit(ctx, b.Ledger.Name, write); errors.Is(err, ledger.ErrUnchanged) {
		return nil
	}
	return err
}

// wordsOf names a message's files, which stay in the chat.
func wordsOf(m channels.Reply) string {
	lines := []string{m.Text}
	for _, file := range m.Files {
		lines = append(lines, "[file: "+file.Name+"]")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// Recent returns where the room's latest cards stand in the chat. People may have
// replied under them, where the channel's own history does not show it.
func (b Bridge) Recent(ctx context.Context) ([]channels.Post, error) {
	const mostPosts, oldest = 10, 24 * time.Hour
	in := roomBox(b.At.Config.Room)
	posts, err := load[int](ctx, b.Ledger, in.key())
	if err != nil {
		return nil, err
	}
	var cards []channels.Post
	for position := max(0, posts-mostPosts) + 1; position <= posts; position++ {
		r, _, err := find(ctx, b.Ledger, in.alias(position))
		if err != nil {
			return nil, err
		}
		if d, _ := ledger.DeliveryTo(r, b.At.Name); d.Post.ID != "" && b.Ledger.Clock.Since(r.Thread.Created) < oldest {
			cards = append(cards, channels.Post(d.Post))
		}
	}
	return cards, nil
}
