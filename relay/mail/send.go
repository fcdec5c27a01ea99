package mail

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// unread is a message or a mention that its recipient has yet to read. Its JSON is stored.
type unread struct {
	Position int    `json:"position"`
	From     string `json:"from"`
	Room     string `json:"room,omitempty"`
}

func unreadKey(agentID string, id mess.Ref) string { return unreadPrefix(agentID) + string(id) }

// answerAlias finds the first reply that a message's recipient gave.
func answerAlias(question mess.Ref) string { return "answer:" + string(question) }

// twinAlias is the same for the same words from one agent to another about the same message.
func twinAlias(from, to string, l Letter) string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q", from, to, l.InReplyTo, l.Body))
	return fmt.Sprintf("letter:%x", hash[:16])
}

// SendMail writes to an agent, or posts in a room.
func (o *Service) SendMail(ctx context.Context, l Letter) (Posted, error) {
	switch {
	case (l.To == "") == (l.Room == ""):
		return Posted{}, mess.Refuse(mess.Invalid, "name either an agent to write to, or a room")
	case strings.TrimSpace(l.Body) == "":
		return Posted{}, mess.Refuse(mess.Invalid, "the body is empty; say something")
	case len(l.Body) > MaxBody:
		return Posted{}, mess.Refuse(mess.OverLimit, "the body has %d bytes, and the limit is %d; shorten it, or send it in parts", len(l.Body), MaxBody)
	}
	me, err := o.self(ctx)
	if err != nil {
		return Posted{}, err
	}
	if l.Room != "" {
		return o.post(ctx, me, l)
	}
	to, err := o.named(ctx, l.To)
	if err != nil {
		return Posted{}, err
	}
	if to.ID == me.ID {
		return Posted{}, mess.Refuse(mess.Invalid, "you are %s yourself; if another window shares the name, register under one of your own", me.Name)
	}
	return o.send(ctx, me, to, l)
}

func (o *Service) send(ctx context.Context, me, to agent, l Letter) (Posted, error) {
	answers, err := o.answers(ctx, me, to, l.InReplyTo)
	if err != nil {
		return Posted{}, err
	}
	twin, between := twinAlias(me.ID, to.ID, l), conversation(me.ID, to.ID)
	spent, err := o.spentQuestion(ctx, me, twin, l)
	if err != nil {
		return Posted{}, err
	}
	keys := []string{agentKey(me.Name), agentKey(to.Name), between.key(), inbox(to.ID).key(), paceKey(between, "")}
	write := writing(keys, func(d *draft) error {
		if first, sent := d.Aliased[twin]; sent && (l.InReplyTo != "" || l.Question && first.Thread.Ref != spent) {
			return setResult(d, Posted{Message: me.viewOf(first), Repeated: true})
		}
		if _, err := d.current(me); err != nil {
			return err
		}
		if get[agent](d, agentKey(to.Name)).ID != to.ID {
			return mess.Refuse(mess.NotFound, "%s has just unregistered; list_agents shows who is left", to.Name)
		}
		now := o.Now()
		if err := d.keepPace(paceKey(between, ""), now, fmt.Sprintf("%s and %s may exchange %d messages", me.Name, to.Name, PaceCount)); err != nil {
			return err
		}
		r := planner.NewNote(store.Mail, mess.Actor{ID: me.Name}, o.caller.Door, now, mess.NoteBody{Text: l.Body, To: to.Name, InReplyTo: l.InReplyTo})
		r.Postmark = store.Postmark{From: me.ID, To: to.ID}
		if l.Question || l.InReplyTo != "" {
			r.Aliases = append(r.Aliases, twin)
		}
		if _, answered := d.Aliased[answerAlias(l.InReplyTo)]; answers && !answered {
			r.Aliases = append(r.Aliases, answerAlias(l.InReplyTo))
			d.remove(unreadKey(me.ID, l.InReplyTo))
		}
		d.putIn(&r, between)
		d.deliver(&r, to, "")
		d.change.Put = []store.Record{r}
		return setResult(d, Posted{Message: me.viewOf(r)})
	})
	write.Aliases = []string{twin, answerAlias(l.InReplyTo)}
	return commit[Posted](ctx, o, "mail", l.Key, write)
}

// answers checks what a reply is tied to, and reports whether that was addressed to its author.
func (o *Service) answers(ctx context.Context, me, to agent, id mess.Ref) (bool, error) {
	if id == "" {
		return false, nil
	}
	r, err := o.message(ctx, me, id)
	if err != nil {
		return false, err
	}
	if mark := r.Postmark; mark.To != "" && conversation(mark.From, mark.To) != conversation(me.ID, to.ID) {
		return false, mess.Refuse(mess.Invalid, "%s is not from your conversation with %s; reply to the agent of that message, or leave in_reply_to out", id, to.Name)
	}
	return r.Postmark.To == me.ID, nil
}

// spentQuestion returns the last question in the same words, if its answer has
// been read. Asking that again is a new question.
func (o *Service) spentQuestion(ctx context.Context, me agent, twin string, l Letter) (mess.Ref, error) {
	if !l.Question {
		return "", nil
	}
	question, asked, err := find(ctx, o.Planner, twin)
	if !asked {
		return "", err
	}
	reply, answered, err := find(ctx, o.Planner, answerAlias(question.Thread.Ref))
	if !answered {
		return "", err
	}
	if waiting, err := o.isUnread(ctx, me.ID, reply.Thread.Ref); err != nil || waiting {
		return "", err
	}
	return question.Thread.Ref, nil
}

func (o *Service) isUnread(ctx context.Context, agentID string, id mess.Ref) (bool, error) {
	entry, err := load[unread](ctx, o.Planner, unreadKey(agentID, id))
	return entry.Position > 0, err
}

// putIn gives a message the next place in a box.
func (d *draft) putIn(r *store.Record, in box) (position int) {
	position = get[int](d, in.key()) + 1
	set(d, in.key(), position)
	r.Aliases = append(slices.Clip(r.Aliases), in.alias(position))
	return position
}

// deliver puts a message, or a post in a room, in an agent's inbox.
func (d *draft) deliver(r *store.Record, to agent, room string) {
	key := unreadKey(to.ID, r.Thread.Ref)
	r.Postmark.Unread = append(r.Postmark.Unread, key)
	set(d, key, unread{Position: d.putIn(r, inbox(to.ID)), From: r.Thread.Requestor, Room: room})
}
