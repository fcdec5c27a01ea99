package intake

import (
	"context"
	"errors"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
	"messrelay/templates"
)

// finder returns the destination and the record that an event is about, if there are any.
type finder func() (*destination, store.Record, error)

// find returns the destination and the record that an alias leads to, if any does.
func find(ctx context.Context, destinations []*destination, alias func(destination, id string) string, id string) (*destination, store.Record, error) {
	for _, d := range destinations {
		r, err := d.planner.Store.Find(ctx, d.planner.Name, alias(d.at.Name, id))
		if !errors.Is(err, store.ErrNotFound) {
			return d, r, err
		}
	}
	return nil, store.Record{}, nil
}

var unsettledTask = newTask("unsettled", func(d *destination, _ context.Context, _ none) (bool, error) {
	return d.outbox.Unsettled(d.at.Name), nil
})

// findOrPosting also returns, where nothing is found, the destinations that may have a card which
// the store does not know. It then looks again, as the card may have been stored in between.
func findOrPosting(ctx context.Context, destinations []*destination, look finder) (d *destination, r store.Record, posting []*destination, err error) {
	if d, r, err = look(); d != nil || err != nil {
		return d, r, nil, err
	}
	for _, d := range destinations {
		if unsettled, err := unsettledTask.do(ctx, d, none{}); err != nil {
			return nil, r, nil, err
		} else if unsettled {
			posting = append(posting, d)
		}
	}
	d, r, err = look()
	return d, r, posting, err
}

func (h handler) Status(s channels.Status) {
	switch changed := h.link.SetStatus(s); {
	case !changed:
	case s.Problem != "":
		h.log.Warn("the chat connection has a problem", "online", s.Online, "problem", s.Problem)
	default:
		h.log.Info("the chat connection changed", "online", s.Online)
	}
}

var clickTask = newTask("click", func(d *destination, ctx context.Context, click about[channels.Click]) (channels.Response, error) {
	r, err := click.read(ctx, d)
	if err != nil {
		return channels.Response{}, err
	}
	return d.click(ctx, r, click.Event)
})

func (h handler) Act(ctx context.Context, click channels.Click) (channels.Response, error) {
	destinations := h.destinationsWithCardsAt(click.Origin, click.Who.ID)
	d, r, err := find(ctx, destinations, planner.CardAlias, click.Card)
	if err != nil {
		return channels.Response{}, err
	}
	if d == nil {
		for _, d := range destinations {
			entry := d.entry(fromClick(click, "", d.planner.Now()), mess.NotFound)
			entry.Targets = nil
			d.planner.Journal.Note(d.planner.Name, entry)
		}
		return channels.Response{Notice: wordsOf(destinations).Notice(templates.StaleCard, mess.Thread{}, templates.Detail{})}, nil
	}
	response, err := clickTask.do(ctx, d, on(r, click))
	limits := h.link.Platform.Limits()
	response.Notice = limits.Cut(response.Notice, limits.Remark)
	return response, err
}

// wordsOf picks the templates of the first destination, or else the defaults.
func wordsOf(destinations []*destination) *templates.Set {
	if len(destinations) > 0 {
		return destinations[0].at.Templates
	}
	defaults, _ := templates.Load(templates.Options{}) // Only overrides can be wrong.
	return defaults
}

func (h handler) Word(where channels.Origin, m channels.Mishap) string {
	return wordsOf(h.destinationsAt(where, "")).Notice(templates.Notice(m), mess.Thread{}, templates.Detail{})
}

func (h handler) Hear(ctx context.Context, reply channels.Reply) error {
	if err := h.link.Lease().LeaseContext().Err(); err != nil {
		return err
	}
	destinations := h.destinationsWithCardsAt(reply.Origin, reply.Who.ID)
	err := h.hear(ctx, destinations, reply)
	if err != nil {
		// A platform soon stops sending it again, and a disk may stay full for longer.
		for _, d := range destinations {
			h.reportLoss(d)
		}
	}
	return err
}

var replyTask = newCommand("reply", func(d *destination, ctx context.Context, reply about[channels.Reply]) error {
	r, err := reply.read(ctx, d)
	if err == nil {
		err = d.hear(ctx, r, reply.Event)
	}
	if err != nil {
		d.markChanged(reply.Ref, waitsForPerson(r.Thread))
	}
	return err
})

// early is a reply to a post that may yet turn out to be a card.
type early struct {
	Reply channels.Reply
	// Alone is set if no other destination gets it, so that this one answers if it is to no card.
	Alone bool
}

var earlyTask = newCommand("early reply", func(d *destination, ctx context.Context, in early) error {
	e := fromReply(in.Reply, "", d.planner.Now())
	if in.Alone {
		e.stray = &in.Reply
	}
	return d.buffer(ctx, e)
})

func (h handler) hear(ctx context.Context, destinations []*destination, reply channels.Reply) error {
	if isCommand, err := h.hearCommand(ctx, reply); isCommand || err != nil {
		return err
	}
	d, r, posting, err := findOrPosting(ctx, destinations, func() (*destination, store.Record, error) { return findAnswered(ctx, destinations, reply) })
	if err != nil {
		return err
	}
	if d != nil && r.Kind != store.Mail && reply.Implied && reply.Form == (channels.Choice{}) && reply.Edited.IsZero() {
		if sure, err := d.isSure(ctx, r, reply.ID, destinations); err != nil {
			return err
		} else if !sure {
			d.tellOnce(reply, templates.WhereToAnswer)
			return nil
		}
	}
	if d != nil && r.Kind != store.Mail {
		return replyTask.send(ctx, d, on(r, reply))
	}
	if room := roomAmong(h.destinationsAt(reply.Origin, reply.Who.ID)); room != nil {
		return roomTask.send(ctx, room.destination, reply)
	}
	switch {
	case len(destinations) == 0:
		h.answerStranger(ctx, reply)
	case reply.Root == "" || len(posting) == 0:
		destinations[0].answerStray(reply)
	default:
		return each(posting, func(d *destination) error { return earlyTask.send(ctx, d, early{reply, len(posting) == 1}) })
	}
	return nil
}

var cardDeletedTask = newCommand("card deleted", func(d *destination, ctx context.Context, id string) error {
	d.bufferMu.Lock()
	d.deleted = append(d.deleted, id)
	d.bufferMu.Unlock()
	d.replaceDeleted(ctx)
	return nil
})

func (h handler) CardDeleted(ctx context.Context, where channels.Origin, id string) {
	for _, d := range h.destinationsWithCardsAt(where, "") {
		if cardDeletedTask.send(ctx, d, id) != nil {
			h.reportLoss(d)
		}
	}
}
