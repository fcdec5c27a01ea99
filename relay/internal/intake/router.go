package intake

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
	"messrelay/templates"
)

// Router gives each event to the tenant of the channel that it happened
// in. What an event claims about itself never picks a tenant. The zero value
// is ready.
type Router struct {
	mu           sync.RWMutex
	destinations map[*tenant.Link][]*destination
}

// Rewire pauses events while change runs, and then gives them to the
// intakes that it returns.
func (s *Router) Rewire(change func() []*Intake) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.destinations = map[*tenant.Link][]*destination{}
	for _, in := range change() {
		for _, at := range in.planner.SortedDestinations() {
			s.destinations[at.Link] = append(s.destinations[at.Link], in.destinations[at.Name])
		}
	}
}

// Handler is what a link's platform calls.
func (s *Router) Handler(link *tenant.Link, log *slog.Logger) channels.Handler {
	return handler{s, link, log.With("connection", link.Name)}
}

type handler struct {
	*Router
	link *tenant.Link
	log  *slog.Logger
}

// serves reports whether the destination's new cards go where an event happened.
func (d *destination) serves(where channels.Origin, user string) bool {
	to := d.at.Address()
	inChannel := where.Channel != "" && (to.Channel == where.Channel || d.at.Place().Channel == where.Channel)
	return inChannel || where.Direct && to.User != "" && to.User == user
}

// destinationsAt may find several: one person can be an executor of two tenants.
func (h handler) destinationsAt(where channels.Origin, user string) []*destination {
	return h.destinationsThat(func(d *destination) bool { return d.serves(where, user) })
}

// destinationsWithCardsAt adds those that posted there before their config changed.
func (h handler) destinationsWithCardsAt(where channels.Origin, user string) []*destination {
	return h.destinationsThat(func(d *destination) bool { return d.serves(where, user) || d.hasCardsIn(where.Channel) })
}

func (h handler) destinationsThat(match func(*destination) bool) (found []*destination) {
	for _, d := range h.destinations[h.link] {
		if match(d) {
			found = append(found, d)
		}
	}
	return found
}

// unsettled picks the destinations that may have a card which the store does not know. Call
// it before find, so that a card which is stored in between is not missed by both.
func unsettled(destinations []*destination) []*destination {
	return slices.DeleteFunc(slices.Clone(destinations), func(d *destination) bool { return !d.outbox.Unsettled(d.at.Name) })
}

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

func (h handler) Connected() {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, d := range h.destinations[h.link] {
		d.fallBehind()
		d.outbox.Recheck(d.at.Name)
	}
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

func (h handler) Act(ctx context.Context, click channels.Click) (channels.Response, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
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
	response, err := d.click(ctx, r, click)
	limits := h.link.Platform.Limits()
	response.Notice = limits.Cut(response.Notice, limits.Note)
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
	var destinations []*destination
	if h.mu.TryRLock() {
		destinations = h.destinationsAt(where, "")
		h.mu.RUnlock()
	}
	return wordsOf(destinations).Notice(templates.Notice(m), mess.Thread{}, templates.Detail{})
}

func (h handler) Hear(ctx context.Context, reply channels.Reply) error {
	if err := h.link.LeaseContext().Err(); err != nil {
		return err
	}
	h.mu.RLock()
	defer h.mu.RUnlock()
	destinations := h.destinationsWithCardsAt(reply.Origin, reply.Who.ID)
	err := h.hear(ctx, destinations, reply)
	if err != nil {
		// A platform soon stops sending it again, and a disk may stay full for longer.
		for _, d := range destinations {
			d.fallBehindLater()
		}
	}
	return err
}

func (h handler) hear(ctx context.Context, destinations []*destination, reply channels.Reply) error {
	if isCommand, err := h.hearCommand(ctx, reply); isCommand || err != nil {
		return err
	}
	posting := unsettled(destinations)
	d, r, err := findAnswered(ctx, destinations, reply)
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
		if err = d.hear(ctx, r, reply); err != nil {
			d.markChanged(r.Thread.Ref, waitsForPerson(r.Thread))
		}
		return err
	}
	if room := roomAmong(h.destinationsAt(reply.Origin, reply.Who.ID)); room != nil {
		return room.hear(ctx, reply)
	}
	switch {
	case len(destinations) == 0:
		h.answerStranger(ctx, reply)
	case reply.Root == "" || len(posting) == 0:
		destinations[0].answerStray(reply)
	default:
		for _, d := range posting {
			e := fromReply(reply, "", d.planner.Now())
			if len(posting) == 1 {
				e.stray = &reply
			}
			if err := d.buffer(ctx, e); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h handler) CardDeleted(ctx context.Context, where channels.Origin, id string) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, d := range h.destinationsWithCardsAt(where, "") {
		d.bufferMu.Lock()
		d.deleted = append(d.deleted, id)
		d.bufferMu.Unlock()
		d.replaceDeleted(ctx)
	}
}
