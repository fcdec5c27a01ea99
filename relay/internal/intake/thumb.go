package intake

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/internal/action"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// fromThumb makes each reaction an event of its own, as one that was refused may be given again.
func fromThumb(t channels.Thumb, ref mess.Ref, now time.Time) *event {
	e := newEvent("", t.Who, "", nil, now)
	e.Ref, e.Root, e.Thumb, e.Action = ref, t.On, true, channels.ActNo
	if t.Up {
		e.Action = channels.ActYes
	}
	e.Also = "thumb:" + t.Who.ID + ":" + string(e.Action)
	e.ID = e.Also + ":" + t.On + "@" + strconv.FormatInt(now.UnixMilli(), 10)
	return e
}

// takesThumbs reports whether the card here shows Yes and No. On any other, a thumb means nothing.
func (d *destination) takesThumbs(r store.Record) bool {
	return !r.AwaitingApproval() && !d.at.ForApprovals() && d.at.Config.CompleteOnReply != config.Never &&
		slices.Contains(action.Choices(d.at.Sees(r.Thread)), channels.Choice{Action: channels.ActYes})
}

var thumbTask = newCommand("thumb", func(d *destination, ctx context.Context, thumb about[channels.Thumb]) error {
	e := fromThumb(thumb.Event, thumb.Ref, d.planner.Now())
	if e.Ref == "" {
		return d.buffer(ctx, e)
	}
	return d.accept(ctx, e)
})

func (h handler) Vote(ctx context.Context, thumb channels.Thumb) error {
	destinations := h.destinationsWithCardsAt(thumb.Origin, thumb.Who.ID)
	if thumb.Channel == "" {
		destinations = h.concerning(thumb.Origin, "")
	}
	d, r, posting, err := findOrPosting(ctx, destinations, func() (*destination, store.Record, error) {
		return find(ctx, destinations, planner.PostAlias, thumb.On)
	})
	switch {
	case err != nil || d != nil && r.Thread.Status.Final():
		return err
	case d != nil:
		posting = []*destination{d}
	}
	return each(posting, func(d *destination) error { return thumbTask.send(ctx, d, on(r, thumb)) })
}

func (d *destination) fetchThumbsOf(ctx context.Context, ref mess.Ref) error {
	r, err := d.planner.Store.Get(ctx, d.planner.Name, ref)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return d.fetchThumbs(ctx, r)
}

// fetchThumbs applies the thumbs that were given in a gap, unless they disagree: their
// order is not known.
func (d *destination) fetchThumbs(ctx context.Context, r store.Record) error {
	delivery, _ := planner.DeliveryTo(r, d.at.Name)
	reader, able := d.at.Link.Platform.(channels.ThumbReader)
	if !able || delivery.Post.ID == "" || !d.takesThumbs(r) {
		return nil
	}
	thumbs, err := reader.Thumbs(ctx, channels.Post(delivery.Post))
	if err != nil {
		return ifMendable(err)
	}
	var missed []*event
	for _, thumb := range thumbs {
		if e := fromThumb(thumb, r.Thread.Ref, d.planner.Now()); !slices.Contains(delivery.Heard, e.Also) {
			missed = append(missed, e)
		}
	}
	if slices.ContainsFunc(missed, func(e *event) bool { return e.Action != missed[0].Action }) {
		return nil
	}
	for _, e := range missed {
		if err := d.accept(d.ctx, e); err != nil {
			return err
		}
	}
	return nil
}
