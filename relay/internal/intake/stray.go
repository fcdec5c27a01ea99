package intake

import (
	"context"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/store"
	"messrelay/templates"
)

const (
	// strayAge is the age beyond which an answer would only puzzle.
	strayAge = 24 * time.Hour
	// strayTries, a pause apart, are made to give it.
	strayTries = 3
)

// strayNotice says what to tell someone whose message is under no card that we know.
func strayNotice(m channels.Reply) (_ templates.Notice, needed bool) {
	if m.UnderBot {
		return templates.UnknownCard, m.Edited.IsZero()
	}
	return templates.WhereToAnswer, m.ToBot && m.Edited.IsZero()
}

// answerStray tells a person, once, that their message reached no agent.
func (d *destination) answerStray(m channels.Reply) {
	if notice, needed := strayNotice(m); needed {
		d.tellOnce(m, notice)
	}
}

// tellOnce answers a message that stands under no card.
func (d *destination) tellOnce(m channels.Reply, notice templates.Notice) {
	teller, able := d.at.Link.Platform.(channels.Teller)
	if !able || d.planner.Clock.Since(m.Sent) > strayAge {
		return
	}
	d.spawn(func() {
		committed, err := d.planner.Store.Commit(d.ctx, d.planner.Name, store.Write{
			Key: "stray:" + d.at.Name + ":" + m.ID, KeyExpires: d.planner.Now().Add(2 * strayAge),
			Decide: func(store.Snapshot) (store.Change, error) { return store.Change{}, nil },
		})
		if committed.Repeated {
			return
		}
		text := d.at.Templates.Notice(notice, mess.Thread{}, templates.Detail{})
		for try := 1; err == nil; try++ {
			if err = teller.Tell(d.ctx, m, text); err == nil {
				return
			}
			if failure := channels.Classify(err); try < strayTries && (failure.Kind == channels.Temporary || failure.Kind == channels.RateLimited) {
				d.sleep(max(retryPause, failure.RetryAfter))
				err = d.ctx.Err()
			}
		}
		d.planner.Log.Warn("cannot answer a message that stands under no card", "destination", d.at.Name, "problem", err)
	})
}

// answerStranger answers a direct message from someone who gets no cards there.
func (h handler) answerStranger(ctx context.Context, m channels.Reply) {
	notice, needed := strayNotice(m)
	if teller, able := h.link.Platform.(channels.Teller); needed && able && m.Direct {
		ctx, cancel := context.WithTimeout(ctx, clickTimeout)
		defer cancel()
		if err := teller.Tell(ctx, m, wordsOf(nil).Notice(notice, mess.Thread{}, templates.Detail{})); err != nil {
			h.log.Warn("cannot answer a direct message", "problem", err)
		}
	}
}
