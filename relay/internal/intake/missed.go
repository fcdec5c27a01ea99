package intake

import (
	"context"
	"errors"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// After a gap, a bot with few tenants reads all that they may have missed. A crowded one has too
// few calls for that. It reads at once only where the platform shows new messages or, if it
// cannot show that, where something is open. The rest is left to its sweeper.

var _ channels.GapHandler = handler{}

// miss says what a destination must read.
type miss struct {
	// Heard is when the gap began, or zero if only the destination's progress can say.
	Heard time.Time
	// Brief leaves out what takes calls for each card: edits, thumbs and deleted cards.
	Brief bool
}

var gapTask = newCommand("gap", func(d *destination, _ context.Context, m miss) error {
	d.saveProgress(func(p *progress) {
		if !m.Heard.IsZero() && (m.Heard.Before(p.Until) || d.isCaughtUp()) {
			p.Until = m.Heard
		}
	})
	d.beginSurvey(m.Brief)
	d.outbox.Recheck(d.at.Name)
	return nil
})

func (h handler) Crowded() bool { return h.link.Crowded() }

func (h handler) Connected() { h.missedUnseen(h.all()) }

func (h handler) MissedDirect() {
	h.missedUnseen(slices.DeleteFunc(h.all(), func(d *destination) bool { return d.at.IsChannel() }))
}

// missedUnseen is for a gap of which the platform shows nothing.
func (h handler) missedUnseen(destinations []*destination) {
	_, reads := h.link.Platform.(channels.ChangeReader)
	sparing, heard := reads && h.Crowded(), time.Time{}
	if sparing {
		heard = h.sweeper.lastHeard()
	}
	_ = each(destinations, func(d *destination) error {
		if sparing {
			switch open, all, err := d.countCards(h.ctx); {
			case err != nil:
			case all == 0:
				return nil
			case open == 0 && !heard.IsZero():
				h.sweeper.add(d, heard)
				return nil
			}
		}
		if gapTask.send(h.ctx, d, miss{}) != nil {
			h.reportLoss(d)
		}
		return nil
	})
	if sparing && h.ctx.Err() == nil {
		h.sweeper.noteOnline(true)
	}
}

func (h handler) Missed(ctx context.Context, outlines []channels.Outline) error {
	for _, o := range outlines {
		for _, d := range h.destinationsWithCardsAt(channels.Origin{Channel: o.Channel}, "") {
			var err error
			switch {
			case o.Latest.IsZero():
			case o.Heard.IsZero() || !h.Crowded():
				err = gapTask.send(ctx, d, miss{})
			default:
				h.sweeper.add(d, o.Heard)
				if o.Latest.After(o.Heard) {
					err = gapTask.send(ctx, d, miss{Heard: o.Heard, Brief: true})
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return h.sweeper.save()
}

// readReturned has destinations read what was written while no events were routed to them, as
// in a suspension. Each replica asks, since any may be the last to route to them again.
func readReturned(destinations []*destination) {
	_ = each(destinations, func(d *destination) error { return gapTask.send(context.Background(), d, miss{}) })
}

// countCards counts those here at which an answer is awaited, and the latest of all. Any replica can.
func (d *destination) countCards(ctx context.Context) (open, all int, err error) {
	if d.room != nil {
		open, all = 1, 1
	}
	records, err := d.listening(ctx)
	for _, r := range records {
		if _, here := planner.DeliveryTo(r, d.at.Name); !here {
			continue
		}
		if all++; waitsForPerson(r.Thread) || r.Kind == store.Note && d.planner.Clock.Since(r.Thread.Updated) < rereadAge {
			open++
		}
	}
	return open, all, err
}

var lossTask = newCommand("loss", func(d *destination, _ context.Context, _ none) error {
	d.fallBehindLater()
	return nil
})

// reportLoss has a destination look for an event that it could not be given. It tries for as long as
// the link runs here. The bookmark stays behind meanwhile, so the link's next run gets the event again.
func (h handler) reportLoss(d *destination) {
	h.losses.Add(1)
	go func() {
		for lossTask.send(h.ctx, d, none{}) != nil {
			if h.ctx.Err() != nil {
				return
			}
			time.Sleep(retryPause)
		}
		h.losses.Add(-1)
	}()
}

// connectionsTenant has the state of connections, under a name that no real tenant can have.
const connectionsTenant store.Tenant = "_connections"

func (h handler) Bookmark(ctx context.Context) ([]byte, error) { return h.state(ctx, "bookmark") }

func (h handler) SetBookmark(ctx context.Context, bookmark []byte) error {
	if h.losses.Load() > 0 {
		return errors.New("an event has yet to reach its tenant")
	}
	return h.setState(ctx, "bookmark", bookmark)
}

func (h handler) stateKey(kind string) string { return kind + "/" + h.link.Name + "/" }

func (h handler) state(ctx context.Context, kind string) ([]byte, error) {
	state, err := h.Store.State(ctx, connectionsTenant, h.stateKey(kind))
	return state[h.stateKey(kind)], err
}

func (h handler) setState(ctx context.Context, kind string, value []byte) error {
	_, err := h.Store.Commit(ctx, connectionsTenant, store.Change{State: map[string][]byte{h.stateKey(kind): value}}.Write())
	return err
}
