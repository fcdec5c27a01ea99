package mail

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/action"
	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
)

// Bridge brings what people write in a chat into a room.
type Bridge struct {
	Planner *planner.Planner
	At      *tenant.Destination
}

// bridgeState is stored as JSON.
type bridgeState struct {
	Opened time.Time `json:"opened"`
}

func (b Bridge) key() string {
	c := b.At.Config
	return "mail/bridge/" + c.Room + "/" + c.ID + "/"
}

func (b Bridge) alias(id string) string { return planner.ReplyAlias(b.At.Name, id) }

// Opened returns when the bridge first ran, which may be now.
func (b Bridge) Opened(ctx context.Context) (time.Time, error) {
	state, err := load[bridgeState](ctx, b.Planner, b.key())
	if err == nil && state.Opened.IsZero() {
		state.Opened = b.Planner.Now()
		_, err = b.Planner.Store.Commit(ctx, b.Planner.Name, writing([]string{b.key()}, func(d *draft) error {
			set(d, b.key(), state)
			return nil
		}))
	}
	return state.Opened, err
}

// Hear makes a post of a person's message, once however often it is heard. An
// edit is a new post that replies to the version before, and takes over its alias.
func (b Bridge) Hear(ctx context.Context, m channels.Reply) error {
	note := mess.NoteBody{Room: b.At.Config.Room, Text: wordsOf(m)}
	if note.Text == "" {
		return nil
	}
	id, sent, parents := m.ID, m.Sent, []string{planner.PostAlias(b.At.Name, m.Root), b.alias(m.Root)}
	if !m.Edited.IsZero() {
		id, sent, parents = id+"@"+strconv.FormatInt(m.Edited.UnixMicro(), 10), m.Edited, append(parents, b.alias(m.ID))
	}
	now := b.Planner.Now()
	if sent = sent.UTC().Truncate(time.Millisecond); sent.IsZero() || sent.After(now) {
		sent = now
	}
	p, err := newPosting(ctx, b.Planner, note, "")
	if err != nil {
		return err
	}
	write := writing(p.keys(), func(d *draft) error {
		if _, heard := d.Aliased[b.alias(id)]; heard {
			return planner.ErrUnchanged
		}
		for _, alias := range parents {
			if parent, known := d.Aliased[alias]; known {
				p.note.InReplyTo = parent.Thread.Ref
			}
		}
		// An edit of a message that was missed is the message.
		p.note.Text = note.Text
		if _, known := d.Aliased[b.alias(m.ID)]; known {
			p.note.Text = "[edited] " + note.Text
		}
		who := b.At.Principal(m.Who)
		r, _ := p.record(d, who.Actor, who.Door, sent, b.At.Name)
		r.Aliases = slices.Compact(append(r.Aliases, b.alias(id), b.alias(m.ID)))
		d.change.Put = []store.Record{r}
		return nil
	})
	write.Aliases = append([]string{b.alias(id)}, parents...)
	if _, err = b.Planner.Store.Commit(ctx, b.Planner.Name, write); errors.Is(err, planner.ErrUnchanged) {
		return nil
	}
	return err
}

// wordsOf labels what the person did not type, and names the files, which stay in the chat.
func wordsOf(m channels.Reply) string {
	lines := []string{m.Text}
	if len(m.Parts) > 0 {
		lines = append(lines, action.PartsInWords(m.Parts))
	}
	for _, file := range m.Files {
		lines = append(lines, "[file: "+file.Name+"]")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
