package intake

import (
	"errors"
	"maps"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// survey asks the platform what changed in one gap. Only keepUp changes it.
type survey struct {
	channels.Gap
	began time.Time
	// number is the count of gaps when it began. It clears no lag that was added later.
	number int
	// channels are those still to be asked about, and page is the first one's next.
	channels []string
	page     string
	// brief is as in a miss.
	brief bool
	// blind is set if the platform could not say.
	blind bool
	// thumbsRead is set once the open cards' thumbs have been.
	thumbsRead bool
	// done is closed once all pages have been read.
	done chan struct{}
}

// surveying returns the survey that is under way, if one is.
func (d *destination) surveying() *survey {
	d.mu.Lock()
	s := d.survey
	d.mu.Unlock()
	if s == nil {
		return nil
	}
	select {
	case <-s.done:
		return nil
	default:
		return s
	}
}

// runSurvey reads pages until there are no more, or one has to be tried again.
func (d *destination) runSurvey(s *survey) error {
	if backlog, able := d.at.Link.Platform.(channels.Backlog); able {
		d.saveProgress(func(p *progress) {
			if oldest := s.began.Add(-backlog.Keeps()); p.Until.Before(oldest) {
				p.Dropped = oldest
			}
			p.Until = s.began
		})
	}
	reader, able := d.at.Link.Platform.(channels.ChangeReader)
	for s.blind = s.blind || !able; able && len(s.channels) > 0; {
		channel := s.channels[0]
		changes, err := reader.Changes(d.background, channel, s.Gap, s.page)
		switch {
		case err == nil:
			err = d.takeChanges(channel, changes)
		case channels.MayMend(err):
		case d.at.IsChannel() && channel != d.at.Config.ID:
			d.saveProgress(func(p *progress) {
				p.Channels = slices.DeleteFunc(p.Channels, func(c string) bool { return c == channel })
			})
			err = nil
		default:
			d.planner.Log.Error("cannot ask what was missed", "destination", d.at.Name, "problem", err)
			s.blind, err = true, nil
		}
		if err != nil {
			return err
		}
		if s.page = changes.Next; s.page == "" {
			s.channels = s.channels[1:]
		}
	}
	if !s.blind {
		d.mu.Lock()
		defer d.mu.Unlock()
		maps.DeleteFunc(d.behind, func(_ mess.Ref, l lag) bool { return !l.changed && !l.reread && l.gap <= s.number })
	}
	return nil
}

func (d *destination) takeChanges(channel string, changes channels.Changes) error {
	inRoom := d.room != nil && channel == d.at.Config.ID
	for _, thread := range changes.Threads {
		ref, _, err := d.noteActivity(thread)
		if err != nil {
			return err
		}
		if ref == "" && inRoom {
			d.room.missedUnder(thread.Root)
		}
	}
	for _, m := range changes.Messages {
		switch ref, heard, err := d.noteActivity(channels.Activity{Root: m.Root, Latest: m.ID}); {
		case err != nil:
			return err
		case heard:
		case ref != "":
			// The card's history may not hold a reply that stands outside its thread.
			if err := d.accept(d.ctx, firstHeard(m, ref, d.planner.Now())); err != nil {
				return err
			}
		case inRoom:
			d.room.missed(m)
		case d.serves(m.Origin, m.Who.ID) && !d.outbox.Unsettled(d.at.Name):
			d.answerStray(m)
		}
	}
	return nil
}

// noteActivity returns the request or note under whose card a message stands, if any,
// and marks it to be read unless that message has been heard.
func (d *destination) noteActivity(a channels.Activity) (_ mess.Ref, heard bool, err error) {
	r, err := d.planner.Store.Find(d.ctx, d.planner.Name, planner.PostAlias(d.at.Name, a.Root))
	if errors.Is(err, store.ErrNotFound) || r.Kind == store.Mail {
		return "", false, nil
	} else if err != nil {
		return "", false, err
	}
	delivery, _ := planner.DeliveryTo(r, d.at.Name)
	if heard = slices.Contains(delivery.Heard, a.Latest); !heard || delivery.Incomplete {
		d.markChanged(r.Thread.Ref, waitsForPerson(r.Thread))
	}
	return r.Thread.Ref, heard, nil
}
