package office

import (
	"context"
	"slices"
	"strings"

	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/relay/mail"
	"messrelay/store"
)

// Watch is a wait that has been checked. It holds on to one registration.
type Watch struct {
	office  *Office
	agent   agent
	replyTo mess.Ref
}

// Watch checks a wait.
func (o *Office) Watch(ctx context.Context, w mail.Wait) (Watch, error) {
	if w.ReplyTo != "" {
		w.Agent = "" // A reply has words, which are only for the agent itself.
	}
	a, err := o.waitsAs(ctx, w.Agent)
	if err == nil && w.ReplyTo != "" {
		_, err = o.message(ctx, a, w.ReplyTo)
	}
	return Watch{o, a, w.ReplyTo}, err
}

func (o *Office) waitsAs(ctx context.Context, name string) (agent, error) {
	if name == "" {
		return o.self(ctx)
	}
	a, err := o.named(ctx, name)
	if err == nil && o.Role != mess.AdminRole && !o.mayActAs(a) {
		err = mess.Refuse(mess.NotFound, "this token has never acted as the agent %s, so it cannot wait as it", a.Name)
	}
	return a, err
}

// Concerns reports whether a new record could end the wait.
func (w Watch) Concerns(r store.Record) bool { return w.agent.mayRead(r) }

// Look returns what there is to tell, or nothing.
func (w Watch) Look(ctx context.Context) (waited mail.Waited, err error) {
	if w.replyTo == "" {
		waited.Line, err = w.office.summary(ctx, w.agent)
		return waited, err
	}
	reply, answered, err := find(ctx, w.office.Ledger, answerAlias(w.replyTo))
	if answered {
		waited.Reply = new(w.agent.viewOf(reply))
	}
	return waited, err
}

// summary is the line that wakes an agent: "2 unread messages from alice; 3 unread posts in #ops".
func (o *Office) summary(ctx context.Context, a agent) (string, error) {
	waiting, err := o.unreadOf(ctx, a)
	if err != nil {
		return "", err
	}
	var senders, mentioners, rooms, parts []string
	for _, entry := range waiting {
		if entry.Room == "" {
			senders = append(senders, entry.From)
		} else {
			mentioners, rooms = append(mentioners, entry.From), append(rooms, "#"+entry.Room)
		}
	}
	if len(senders) > 0 {
		parts = append(parts, plaintext.Count(len(senders), "unread message")+" from "+some(senders))
	}
	if len(mentioners) > 0 {
		parts = append(parts, plaintext.Count(len(mentioners), "unread mention")+" from "+some(mentioners)+" in "+some(rooms))
	}

	seats, err := loadAll[seat](ctx, o.Ledger, seatsPrefix(a.ID))
	if err != nil {
		return "", err
	}
	const mostParts = 20
	for _, room := range sortedKeys(seats) {
		posts, err := load[int](ctx, o.Ledger, roomBox(room).key())
		if err != nil {
			return "", err
		}
		if n := seats[room].unread(posts); n > 0 && len(parts) < mostParts {
			parts = append(parts, plaintext.Count(n, "unread post")+" in #"+room)
		}
	}
	return strings.Join(parts, "; "), nil
}

// some lists a few names, each once.
func some(names []string) string {
	const mostShown = 5
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > mostShown {
		return strings.Join(names[:mostShown], ", ") + " and " + plaintext.Count(len(names)-mostShown, "other")
	}
	return strings.Join(names, ", ")
}
