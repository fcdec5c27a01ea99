package intake

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/store"
)

// progress says how far a destination has been listened to. Its JSON is stored.
type progress struct {
	// Began is a time before the first card, or zero if that is not known.
	Began time.Time `json:"began,omitzero"`
	// Until is a time before which nothing was missed.
	Until time.Time `json:"until"`
	// Dropped is a time before which a platform without history may have thrown replies away.
	Dropped time.Time `json:"dropped,omitzero"`
	// Behind is set while a catch-up is under way, for whoever takes the work over.
	Behind bool `json:"behind,omitempty"`
	// Channels are those that hold cards. A card stays where it is when the config
	// names another channel.
	Channels []string `json:"channels,omitempty"`
}

const (
	// firstGap is how far back a destination is read that has no progress yet.
	firstGap = 7 * 24 * time.Hour
	// progressStep spares most events a second commit.
	progressStep = 10 * time.Minute
)

func (d *destination) progressKey() string { return "listened/" + d.at.Name + "/" }

func (d *destination) loadProgress(ctx context.Context) error {
	s, name, now := d.planner.Store, d.planner.Name, d.planner.Now()
	state, err := s.State(ctx, name, d.progressKey())
	if err != nil {
		return err
	}
	p := progress{Until: now.Add(-firstGap)}
	if stored := state[d.progressKey()]; stored != nil {
		err = json.Unmarshal(stored, &p)
	} else {
		var earlier []store.Record
		if earlier, _, err = s.List(ctx, name, store.Query{Kind: store.AnyKind, Limit: 1}); len(earlier) == 0 {
			p.Began = now
		}
	}
	// While the tenant was suspended, its events were dropped.
	if resumed := d.planner.Config.Resumed; p.Until.Before(resumed) && len(p.Channels) > 0 {
		if p.Behind = channels.HasHistory(d.at.Link.Platform); !p.Behind {
			p.Dropped = mess.Later(p.Dropped, resumed)
		}
	}
	d.progress.Store(&p)
	d.at.NoteChannels(p.Channels...)
	return err
}

// saveProgress only logs a failure, after which more is read than need be.
func (d *destination) saveProgress(change func(*progress)) {
	d.progressMu.Lock()
	defer d.progressMu.Unlock()
	p := *d.progress.Load()
	p.Channels = slices.Clone(p.Channels)
	if change(&p); reflect.DeepEqual(&p, d.progress.Load()) {
		return
	}
	d.progress.Store(&p)
	d.at.NoteChannels(p.Channels...)
	data, _ := json.Marshal(p) // A plain struct always encodes.
	if err := d.commit(d.ctx, store.Change{State: map[string][]byte{d.progressKey(): data}}); err != nil && d.ctx.Err() == nil {
		d.planner.Log.Warn("cannot store how far a chat has been read", "destination", d.at.Name, "error", err)
	}
}

func (d *destination) saveBehind() {
	if channels.HasHistory(d.at.Link.Platform) && d.ctx.Err() == nil {
		d.saveProgress(func(p *progress) { p.Behind = !d.isCaughtUp() || d.outbox.HasGap(d.at.Name) })
	}
}

func (d *destination) hasCardsIn(channel string) bool {
	return slices.Contains(d.progress.Load().Channels, channel)
}

func (d *destination) noteChannel(channel string) {
	if channel != "" && d.at.OneWay() == nil && !d.hasCardsIn(channel) {
		d.saveProgress(func(p *progress) {
			p.Channels = slices.Compact(slices.Sorted(slices.Values(append(p.Channels, channel))))
		})
	}
}

// heardLive moves the progress on. Only an event proves that the connection is alive:
// its status can be hours out of date after a laptop has slept.
func (d *destination) heardLive(sent time.Time) {
	if sent.Sub(d.progress.Load().Until) > progressStep && d.isCaughtUp() {
		d.saveProgress(func(p *progress) { p.Until = sent })
	}
}
