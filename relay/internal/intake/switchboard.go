package intake

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/ledger"
	"messrelay/relay/internal/tenant"
	"messrelay/store"
	"messrelay/templates"
)

// Switchboard gives each event to the tenant of the channel that it happened
// in. What an event claims about itself never picks a tenant. The zero value
// is ready.
type Switchboard struct {
	mu    sync.RWMutex
	desks map[*tenant.Link][]*desk
}

// Rewire holds events back while change runs, and then gives them to the
// intakes that it returns.
func (s *Switchboard) Rewire(change func() []*Intake) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.desks = map[*tenant.Link][]*desk{}
	for _, in := range change() {
		for _, at := range in.ledger.SortedDestinations() {
			s.desks[at.Link] = append(s.desks[at.Link], in.desks[at.Name])
		}
	}
}

// Handler is what a link's platform calls.
func (s *Switchboard) Handler(link *tenant.Link, log *slog.Logger) channels.Handler {
	return handler{s, link, log.With("connection", link.Name)}
}

type handler struct {
	*Switchboard
	link *tenant.Link
	log  *slog.Logger
}

// serves reports whether the destination's new cards go where an event happened.
func (d *desk) serves(where channels.Origin, user string) bool {
	to := d.at.Address()
	inChannel := where.Channel != "" && (to.Channel == where.Channel || d.at.Place().Channel == where.Channel)
	return inChannel || where.Direct && to.User != "" && to.User == user
}

// desksAt may find several: one person can be an executor of two tenants.
func (h handler) desksAt(where channels.Origin, user string) []*desk {
	return h.desksThat(func(d *desk) bool { return d.serves(where, user) })
}

// desksWithCardsAt adds those that posted there before their config changed.
func (h handler) desksWithCardsAt(where channels.Origin, user string) []*desk {
	return h.desksThat(func(d *desk) bool { return d.serves(where, user) || d.hasCardsIn(where.Channel) })
}

func (h handler) desksThat(match func(*desk) bool) (found []*desk) {
	for _, d := range h.desks[h.link] {
		if match(d) {
			found = append(found, d)
		}
	}
	return found
}

// unsettled picks the desks that may have a card which the store does not know. Ask
// it before find: a post that settles in between is then found.
func unsettled(desks []*desk) []*desk {
	return slices.DeleteFunc(slices.Clone(desks), func(d *desk) bool { return !d.outbox.Unsettled(d.at.Name) })
}

// find returns the desk and the record that an alias leads to, if any does.
func find(ctx context.Context, desks []*desk, alias func(destination, id string) string, id string) (*desk, store.Record, error) {
	for _, d := range desks {
		r, err := d.ledger.Store.Find(ctx, d.ledger.Name, alias(d.at.Name, id))
		if !errors.Is(err, store.ErrNotFound) {
			return d, r, err
		}
	}
	return nil, store.Record{}, nil
}

func (h handler) Connected() {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, d := range h.desks[h.link] {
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
	desks := h.desksWithCardsAt(click.Origin, click.Who.ID)
	d, r, err := find(ctx, desks, ledger.CardAlias, click.Card)
	if err != nil {
		return channels.Response{}, err
	}
	if d == nil {
		for _, d := range desks {
			entry := d.entry(fromClick(click, "", d.ledger.Now()), mess.NotFound)
			entry.Targets = nil
			d.ledger.Journal.Note(d.ledger.Name, entry)
		}
		return channels.Response{Notice: wordsOf(desks).Notice(templates.StaleCard, mess.Thread{}, templates.Detail{})}, nil
	}
	response, err := d.click(ctx, r, click)
	limits := h.link.Platform.Limits()
	response.Notice = limits.Cut(response.Notice, limits.Note)
	return response, err
}

// wordsOf picks the templates of the first desk, or else the defaults.
func wordsOf(desks []*desk) *templates.Set {
	if len(desks) > 0 {
		return desks[0].at.Templates
	}
	defaults, _ := templates.Load(templates.Options{}) // Only overrides can be wrong.
	return defaults
}

func (h handler) Word(where channels.Origin, m channels.Mishap) string {
	var desks []*desk
	if h.mu.TryRLock() {
		desks = h.desksAt(where, "")
		h.mu.RUnlock()
	}
	return wordsOf(desks).Notice(templates.Notice(m), mess.Thread{}, templates.Detail{})
}

func (h handler) Hear(ctx context.Context, reply channels.Reply) error {
	if err := h.link.Tenure().Err(); err != nil {
		return err
	}
	h.mu.RLock()
	defer h.mu.RUnlock()
	desks := h.desksWithCardsAt(reply.Origin, reply.Who.ID)
	err := h.hear(ctx, desks, reply)
	if err != nil {
		// A platform soon stops sending it again, and a disk may stay full for longer.
		for _, d := range desks {
			d.fallBehindLater()
		}
	}
	return err
}

func (h handler) hear(ctx context.Context, desks []*desk, reply channels.Reply) error {
	posting := unsettled(desks)
	d, r, err := find(ctx, desks, ledger.PostAlias, reply.Root)
	if err != nil {
		return err
	}
	if d != nil && r.Kind != store.Mail {
		if err = d.hear(ctx, r, reply); err != nil {
			d.markChanged(r.Thread.Ref, waitsForPerson(r.Thread))
		}
		return err
	}
	if room := roomAmong(h.desksAt(reply.Origin, reply.Who.ID)); room != nil {
		return room.hear(ctx, reply)
	}
	switch {
	case len(desks) == 0:
		h.answerStranger(ctx, reply)
	case reply.Root == "" || len(posting) == 0:
		desks[0].answerStray(reply)
	default:
		for _, d := range posting {
			e := fromReply(reply, "", d.ledger.Now())
			if len(posting) == 1 {
				e.stray = &reply
			}
			if err := d.hold(ctx, e); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h handler) CardDeleted(ctx context.Context, where channels.Origin, id string) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, d := range h.desksWithCardsAt(where, "") {
		d.heldMu.Lock()
		d.deleted = append(d.deleted, id)
		d.heldMu.Unlock()
		d.replaceDeleted(ctx)
	}
}
