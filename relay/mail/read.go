package mail

import (
	"context"
	"errors"
	"slices"

	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/store"
)

// mayRead is the one rule for who can know of a message.
func (a agent) mayRead(r store.Record) bool {
	mark := r.Postmark
	return r.Kind == store.Mail && (mark.To == "" || mark.To == a.ID || mark.From == a.ID)
}

func (a agent) viewOf(r store.Record) Message {
	note, _ := r.Thread.Note()
	return Message{
		ID: r.Thread.Ref, From: r.Thread.Messages[0].From, To: note.To, Room: note.Room, Body: note.Text, Sent: r.Thread.Created,
		InReplyTo: note.InReplyTo, Mine: r.Postmark.From == a.ID, Person: r.Postmark.From == "",
	}
}

func (o *Service) message(ctx context.Context, me agent, id mess.Ref) (store.Record, error) {
	r, err := o.Store.Get(ctx, o.Name, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !me.mayRead(r) {
		return store.Record{}, mess.Refuse(mess.NotFound, "you have no message %.80q; copy its id from a result", id)
	}
	return r, err
}

// ReadMail marks nothing as read, so it is safe to abandon and to repeat.
func (o *Service) ReadMail(ctx context.Context, q Query) (page Page[Message], err error) {
	if q.Paging, err = checkPaging(q.Paging); err != nil {
		return page, err
	}
	me, err := o.self(ctx)
	switch {
	case err != nil:
		return page, err
	case len(q.IDs) > 0:
		return o.track(ctx, me, q.IDs)
	case q.Search != nil:
		return o.search(ctx, me, *q.Search, q.Paging)
	case q.With != "":
		other, err := o.named(ctx, q.With)
		if err != nil {
			return page, err
		}
		return o.newest(ctx, me, conversation(me.ID, other.ID), q.Paging)
	case q.Room != "":
		return o.readRoom(ctx, me, q)
	case !q.UnreadOnly:
		return o.newest(ctx, me, inbox(me.ID), q.Paging)
	}
	waiting, err := o.unreadOf(ctx, me)
	if err != nil {
		return page, err
	}
	var positions []int
	for _, entry := range waiting {
		positions = append(positions, entry.Position)
	}
	picked := pageOf(positions, q.Paging)
	picked.Unread = true
	return o.fetch(ctx, me, inbox(me.ID), picked)
}

// unreadOf returns what waits in an agent's inbox, oldest first.
func (o *Service) unreadOf(ctx context.Context, a agent) ([]unread, error) {
	byID, err := loadAll[unread](ctx, o.Planner, unreadPrefix(a.ID))
	var all []unread
	for _, entry := range byID {
		all = append(all, entry)
	}
	slices.SortFunc(all, func(a, b unread) int { return a.Position - b.Position })
	return all, err
}

func (o *Service) readRoom(ctx context.Context, me agent, q Query) (page Page[Message], err error) {
	room, err := o.roomNamed(ctx, q.Room, false)
	if err != nil {
		return page, err
	}
	s, err := load[*seat](ctx, o.Planner, seatKey(me.ID, room))
	if err != nil {
		return page, err
	}
	if s == nil || !q.UnreadOnly {
		return o.newest(ctx, me, roomBox(room), q.Paging)
	}
	posts, err := load[int](ctx, o.Planner, roomBox(room).key())
	if err != nil {
		return page, err
	}
	if s.Read, err = o.skipPurged(ctx, me, room, s.Read, posts); err != nil {
		return page, err
	}
	picked := span(posts-s.Read, q.Paging, func(i int) int { return s.Read + 1 + i })
	picked.Unread = true
	return o.fetch(ctx, me, roomBox(room), picked)
}

// skipPurged moves a read position over the posts that retention has removed.
func (o *Service) skipPurged(ctx context.Context, me agent, room string, from, posts int) (read int, err error) {
	for read = from; read < posts; read++ {
		if _, kept, err := find(ctx, o.Planner, roomBox(room).alias(read+1)); err != nil {
			return from, err
		} else if kept {
			break
		}
	}
	if read == from || o.caller.ReadOnly {
		return read, nil
	}
	key := seatKey(me.ID, room)
	_, err = o.Store.Commit(ctx, o.Name, writing([]string{key}, func(d *draft) error {
		if s := get[*seat](d, key); s != nil && s.Read < read {
			set(d, key, seat{Read: read})
		}
		return nil
	}))
	return read, err
}

func (o *Service) newest(ctx context.Context, me agent, in box, p Paging) (page Page[Message], err error) {
	count, err := load[int](ctx, o.Planner, in.key())
	if err != nil {
		return page, err
	}
	return o.fetch(ctx, me, in, span(count, p, func(i int) int { return count - i }))
}

func (o *Service) fetch(ctx context.Context, me agent, in box, positions Page[int]) (Page[Message], error) {
	page := Page[Message]{Rows: []Message{}, More: positions.More, Unread: positions.Unread}
	for _, position := range positions.Rows {
		r, kept, err := find(ctx, o.Planner, in.alias(position))
		if err != nil {
			return page, err
		}
		if !kept {
			// Retention takes the oldest, so a list that goes back in time ends here.
			page.More = page.Unread
			break
		}
		page.Rows = append(page.Rows, me.viewOf(r))
	}
	return page, nil
}

func (o *Service) messages(ctx context.Context, me agent, ids []mess.Ref) ([]store.Record, error) {
	if len(ids) > MaxPage {
		return nil, mess.Refuse(mess.OverLimit, "a call takes at most %d ids; give the rest in another", MaxPage)
	}
	records := make([]store.Record, len(ids))
	for i, id := range ids {
		var err error
		if records[i], err = o.message(ctx, me, id); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func (o *Service) track(ctx context.Context, me agent, ids []mess.Ref) (page Page[Message], err error) {
	records, err := o.messages(ctx, me, ids)
	if err != nil {
		return page, err
	}
	for _, r := range records {
		m := me.viewOf(r)
		if m.State, m.Reply, err = o.stateOf(ctx, r, m.To); err != nil {
			return page, err
		}
		page.Rows = append(page.Rows, m)
	}
	return page, nil
}

func (o *Service) stateOf(ctx context.Context, r store.Record, to string) (_ State, reply mess.Ref, err error) {
	if to == "" {
		return InRoom, "", nil
	}
	if first, answered, err := find(ctx, o.Planner, answerAlias(r.Thread.Ref)); answered || err != nil {
		return Answered, first.Thread.Ref, err
	}
	if waiting, err := o.isUnread(ctx, r.Postmark.To, r.Thread.Ref); waiting || err != nil {
		return Unread, "", err
	}
	if recipient, err := o.lookUp(ctx, to); recipient.ID != r.Postmark.To || err != nil {
		return Orphaned, "", err
	}
	return Read, "", nil
}

// MarkRead takes messages off the caller's unread, and moves its position in a room over
// those that come next there. For a read-only caller it does nothing.
func (o *Service) MarkRead(ctx context.Context, r Reading) (none struct{}, err error) {
	if o.caller.Can(auth.Write) {
		err = o.markRead(ctx, r.IDs)
	}
	return none, err
}

func (o *Service) markRead(ctx context.Context, ids []mess.Ref) error {
	me, err := o.self(ctx)
	if err != nil {
		return err
	}
	records, err := o.messages(ctx, me, ids)
	if err != nil {
		return err
	}
	slices.SortFunc(records, func(a, b store.Record) int { return a.Postmark.Position - b.Postmark.Position })
	var keys []string
	for _, r := range records {
		keys = append(keys, seatKey(me.ID, me.viewOf(r).Room))
	}
	_, err = o.Store.Commit(ctx, o.Name, writing(keys, func(d *draft) error {
		for i, r := range records {
			d.remove(unreadKey(me.ID, r.Thread.Ref))
			if s := get[*seat](d, keys[i]); s != nil && s.Read+1 == r.Postmark.Position {
				if s.Read++; r.Postmark.From == me.ID {
					s.Own = max(0, s.Own-1)
				}
				set(d, keys[i], s)
			}
		}
		return nil
	}))
	return err
}
