package intake

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"messrelay/channels"
	"messrelay/store"
)

const (
	// sweepPause leaves the time just after a start to the replies.
	sweepPause = 30 * time.Second
	// A destination takes about surveyCalls, and one more for each open card. The
	// sweeper rests for callPause after each of those, or for briskPause where
	// something is open and the platform lets other calls go first.
	surveyCalls = 4
	callPause   = time.Second
	briskPause  = 25 * time.Millisecond
	// unnoticed is how long a link may seem online while it misses events, as when
	// a platform cannot reach our address.
	unnoticed = 30 * time.Minute
)

// sweeper has a crowded bot's destinations read in full after a gap, one by one. That finds what no
// platform announces: edits, thumbs, deleted cards, and replies to cards that were finished.
type sweeper struct {
	handler handler
	begin   sync.Once

	mu sync.Mutex
	// due holds when the gap began, for each destination that is to be read. One that proves to
	// have nothing open moves to idle.
	due, idle map[fullName]time.Time
	state     sweeperState
	stored    string
}

// fullName is a destination's, and outlasts the restarts of its tenant.
type fullName struct {
	tenant      store.Tenant
	destination string
}

func (d *destination) fullName() fullName { return fullName{d.planner.Name, d.at.Name} }

// sweeperState is stored, as JSON, for the link's next run.
type sweeperState struct {
	// Online is a minute in which the link last was.
	Online time.Time `json:"online,omitzero"`
	// Unfinished is the earliest of the gaps that are due. The next run applies it to every destination.
	Unfinished time.Time `json:"unfinished,omitzero"`
}

// earlier takes a zero time for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// lock starts the sweeper, the first time.
func (s *sweeper) lock() (unlock func()) {
	s.mu.Lock()
	s.begin.Do(func() {
		h := s.handler
		s.due, s.idle = map[fullName]time.Time{}, map[fullName]time.Time{}
		data, err := h.state(h.ctx, "sweep")
		if s.stored = string(data); err != nil || data != nil && json.Unmarshal(data, &s.state) != nil {
			s.state.Unfinished = h.Clock.Now().Add(-firstGap)
		}
		if !s.state.Unfinished.IsZero() {
			for _, d := range h.all() {
				s.due[d.fullName()] = s.state.Unfinished
			}
		}
		go s.run()
	})
	return s.mu.Unlock
}

// lastHeard is a time before the gap that has just ended, or zero if none is known.
func (s *sweeper) lastHeard() time.Time {
	defer s.lock()()
	if s.state.Online.IsZero() {
		return time.Time{}
	}
	return s.state.Online.Add(-unnoticed)
}

// add takes effect at once, but survives a restart only after save.
func (s *sweeper) add(d *destination, heard time.Time) {
	defer s.lock()()
	name := d.fullName()
	s.due[name] = earlier(heard, earlier(s.due[name], s.idle[name]))
	delete(s.idle, name)
	s.state.Unfinished = earlier(heard, s.state.Unfinished)
}

// save stores the state if it has changed. A link that is not crowded has none.
func (s *sweeper) save() error {
	h := s.handler
	if !h.Crowded() {
		return nil
	}
	defer s.lock()()
	data, _ := json.Marshal(s.state) // A plain struct always encodes.
	if string(data) == s.stored {
		return nil
	}
	err := h.setState(h.ctx, "sweep", data)
	if err == nil {
		s.stored = string(data)
	}
	return err
}

func (s *sweeper) run() {
	h := s.handler
	for pause := sweepPause; ; pause = s.step() {
		timer := h.Clock.NewTimer(pause)
		select {
		case <-timer.Chan():
		case <-h.ctx.Done():
			timer.Stop()
			return
		}
		s.noteOnline(false)
	}
}

// noteOnline saves the state, with the time if the link is online. A link is so a moment
// before it tells of its gap, so the start of a long one is kept until it has.
func (s *sweeper) noteOnline(gapTold bool) {
	h := s.handler
	s.mu.Lock()
	if gapTold || h.link.Status().Online && h.link.Status().Shards == "" && h.Clock.Since(s.state.Online) < unnoticed {
		s.state.Online = h.Clock.Now().Truncate(time.Minute)
	}
	s.mu.Unlock()
	if err := s.save(); err != nil && h.ctx.Err() == nil {
		h.log.Warn("cannot store which channels have yet to be read", "error", err)
	}
}

// sweepTask begins no survey while the link is busy with others, so a sweep goes only as fast as
// the bot has calls to spare, and leaves room for a catch-up that is more urgent.
var sweepTask = newTask("sweep", func(d *destination, ctx context.Context, m miss) (busy bool, err error) {
	if d.at.Link.Busy() {
		return true, nil
	}
	_, err = gapTask.run(d, ctx, m)
	return false, err
})

// step has the next destination read that has had a card, and returns how long to rest.
func (s *sweeper) step() time.Duration {
	h := s.handler
	for h.ctx.Err() == nil {
		d, heard, last := s.next()
		if d == nil {
			break
		}
		open, all, err := d.countCards(h.ctx)
		switch {
		case err != nil:
			s.add(d, heard)
			return sweepPause
		case open > 0 || last:
			return s.survey(d, heard, open)
		case all > 0:
			s.mu.Lock()
			s.idle[d.fullName()] = heard
			s.mu.Unlock()
		}
	}
	return sweepPause
}

// survey has a destination read, or puts it back, and returns how long to rest.
func (s *sweeper) survey(d *destination, heard time.Time, open int) time.Duration {
	busy, err := sweepTask.do(s.handler.ctx, d, miss{Heard: heard})
	_, paced := d.at.Link.Platform.(channels.Pacer)
	calls := time.Duration(surveyCalls + open)
	switch {
	case err != nil:
		s.add(d, heard)
		return sweepPause
	case busy:
		s.add(d, heard)
		return callPause
	case paced && open > 0:
		return calls * briskPause
	}
	return calls * callPause
}

// next takes any destination that is due, or else one of the idle, which come last. The order
// is random, so that restarts do not keep the same ones waiting.
func (s *sweeper) next() (d *destination, heard time.Time, last bool) {
	defer s.lock()()
	for i, set := range []map[fullName]time.Time{s.due, s.idle} {
		for name, heard := range set {
			delete(set, name)
			if _, d := s.handler.current(name.tenant, name.destination); d != nil {
				return d, heard, i > 0
			}
		}
	}
	s.state.Unfinished = time.Time{}
	return nil, time.Time{}, false
}
