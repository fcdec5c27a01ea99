package intake

import (
	"encoding/json"
	"sync"
	"time"
)

const (
	// longGap is when tenants with nothing open are worth reading too.
	longGap = 10 * time.Minute
	// sweepPause leaves the time just after a start to the replies.
	sweepPause = 30 * time.Second
	// A destination takes about surveyCalls, and one more for each open card. The
	// sweeper rests for callPause after each of those.
	surveyCalls = 4
	callPause   = time.Second
)

// sweeper has a crowded bot's destinations read in full after a gap, one by one and slowly. That finds
// what no platform announces: edits, thumbs, deleted cards, and replies in threads that have been archived.
type sweeper struct {
	handler handler
	begin   sync.Once

	mu sync.Mutex
	// due are those to be looked at. The ones that prove to have nothing open move to idle.
	due, idle map[*destination]sweep
	state     sweeperState
	stored    string
}

// sweep is what is left to do for one or more gaps.
type sweep struct {
	// Heard is as in a miss.
	Heard time.Time `json:"heard,omitzero"`
	// Idle is set if a destination is to be read even with nothing open.
	Idle bool `json:"idle,omitempty"`
}

// and covers both.
func (s sweep) and(other sweep) sweep {
	if s.Heard.IsZero() || !other.Heard.IsZero() && other.Heard.Before(s.Heard) {
		s.Heard = other.Heard
	}
	return sweep{s.Heard, s.Idle || other.Idle}
}

// sweeperState is stored, as JSON, for the link's next run.
type sweeperState struct {
	// Online is a minute in which the link last was.
	Online time.Time `json:"online,omitzero"`
	// Unfinished covers all that is due. The next run applies it to every destination.
	Unfinished *sweep `json:"unfinished,omitempty"`
}

// lock starts the sweeper, the first time.
func (s *sweeper) lock() (unlock func()) {
	s.mu.Lock()
	s.begin.Do(func() {
		h := s.handler
		s.due, s.idle = map[*destination]sweep{}, map[*destination]sweep{}
		data, err := h.state(h.ctx, "sweep")
		if s.stored = string(data); err != nil || data != nil && json.Unmarshal(data, &s.state) != nil {
			s.state.Unfinished = &sweep{Idle: true}
		}
		if s.state.Unfinished != nil {
			for _, d := range h.all() {
				s.due[d] = *s.state.Unfinished
			}
		}
		go s.run()
	})
	return s.mu.Unlock
}

// wasLong reports whether the link has been offline for longer than a takeover or a restart takes.
func (s *sweeper) wasLong() bool {
	defer s.lock()()
	return s.handler.Clock.Since(s.state.Online) > longGap
}

// add takes effect at once, but survives a restart only after save.
func (s *sweeper) add(d *destination, what sweep) {
	defer s.lock()()
	s.due[d] = what.and(s.due[d]).and(s.idle[d])
	delete(s.idle, d)
	if s.state.Unfinished != nil {
		what = what.and(*s.state.Unfinished)
	}
	s.state.Unfinished = &what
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
		s.noteOnline()
	}
}

// noteOnline saves the state, with the time if the link is online.
func (s *sweeper) noteOnline() {
	h := s.handler
	if status := h.link.Status(); status.Online && status.Shards == "" {
		s.mu.Lock()
		s.state.Online = h.Clock.Now().Truncate(time.Minute)
		s.mu.Unlock()
	}
	if err := s.save(); err != nil && h.ctx.Err() == nil {
		h.log.Warn("cannot store which channels have yet to be read", "error", err)
	}
}

// step has the next destination read that needs it, and returns how long to rest.
func (s *sweeper) step() time.Duration {
	h := s.handler
	for h.ctx.Err() == nil {
		d, what, last := s.next()
		if d == nil {
			break
		}
		open, all, err := d.countCards(h.ctx)
		switch {
		case err != nil:
		case open > 0 || last:
			if err = gapTask.send(h.ctx, d, miss{Heard: what.Heard}); err == nil {
				return time.Duration(surveyCalls+open) * callPause
			}
		case all > 0 && what.Idle:
			s.mu.Lock()
			s.idle[d] = what
			s.mu.Unlock()
		}
		if err != nil {
			s.add(d, what)
			break
		}
	}
	return sweepPause
}

// next takes any destination that is due, or else one of the idle, which come last. The order
// is random, so that restarts do not keep the same ones waiting.
func (s *sweeper) next() (d *destination, what sweep, last bool) {
	defer s.lock()()
	for i, set := range []map[*destination]sweep{s.due, s.idle} {
		for d, what := range set {
			delete(set, d)
			return d, what, i > 0
		}
	}
	s.state.Unfinished = nil
	return nil, sweep{}, false
}
