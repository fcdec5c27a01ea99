package mail

import (
	"context"
	"slices"
	"strings"

	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/relay/auth"
)

// WaitForMail blocks until there is something to read. It changes nothing.
func (o *Service) WaitForMail(ctx context.Context, w Wait) (waited Waited, err error) {
	defer o.call.Attend()()
	if w.ReplyTo != "" {
		w.Agent = "" // A reply has words, which are only for the agent itself.
	}
	a, err := o.waitsAs(ctx, w.Agent)
	if err == nil && w.ReplyTo != "" {
		_, err = o.message(ctx, a, w.ReplyTo)
	}
	if err != nil {
		return waited, err
	}
	err = o.call.Await(ctx, w.Timeout, "", a.mayRead, func() (done bool, err error) {
		if w.ReplyTo == "" {
			waited.Line, err = o.summary(ctx, a)
			return waited.Line != "", err
		}
		reply, answered, err := find(ctx, o.Planner, answerAlias(w.ReplyTo))
		if answered {
			waited.Reply = new(a.viewOf(reply))
		}
		return answered, err
	})
	return waited, err
}

func (o *Service) waitsAs(ctx context.Context, name string) (agent, error) {
	if name == "" {
		return o.self(ctx)
	}
	a, err := o.named(ctx, name)
	if err == nil && !o.caller.Can(auth.Administer) && !o.mayActAs(a) {
		err = mess.Refuse(mess.NotFound, "this token has never acted as the agent %s, so it cannot wait as it", a.Name)
	}
	return a, err
}

// summary is the line that wakes an agent: "2 unread messages from alice; 3 unread posts in #ops".
func (o *Service) summary(ctx context.Context, a agent) (string, error) {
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

	seats, err := loadAll[seat](ctx, o.Planner, seatsPrefix(a.ID))
	if err != nil {
		return "", err
	}
	const mostParts = 20
	for _, room := range sortedKeys(seats) {
		posts, err := load[int](ctx, o.Planner, roomBox(room).key())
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
