package telegramsim

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"
)

// queue holds what the bot has yet to confirm.
type queue struct {
	nextID          int64
	pending, recent []update
	// allowed is empty until a bot has chosen.
	allowed []string
	// polls counts the calls of getUpdates, and waiting those under way.
	polls, waiting int
	lastPoll       time.Time
	// rewound has the next offset ignored.
	rewound, unreachable, stalled, webhook bool
}

type update struct {
	id          int64
	kind, album string
	at          time.Time
	wire        json.RawMessage
}

const (
	clickLife  = 150 * time.Second
	updateLife = 24 * time.Hour
	// farOffset is how far past the queue an offset may be and still count.
	farOffset = 10
)

func (s *Server) enqueue(kind, album string, event any) {
	if !slices.Contains(s.allowed, kind) && (len(s.allowed) > 0 || kind == "message_reaction") {
		return
	}
	u := update{s.nextID, kind, album, s.opts.Clock.Now(), encode(Fields{"update_id": s.nextID, kind: event})}
	s.nextID++
	s.pending, s.recent = append(s.pending, u), append(s.recent[max(0, len(s.recent)-100):], u)
}

func (s *Server) getUpdates(r request) (any, *refusal) {
	offset, limit, timeout := r.number("offset"), cmp.Or(r.number("limit"), 100), r.number("timeout")
	switch no := r.decode("allowed_updates", &s.allowed); {
	case no != nil:
		return nil, no
	case offset < 0 || limit < 1 || limit > 100 || timeout > 50:
		return nil, malformed("offset, limit or timeout is out of range")
	case s.webhook:
		return nil, refuse(http.StatusConflict, "can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first")
	case !s.unreachable && !s.rewound && offset <= s.nextID+farOffset:
		s.pending = slices.DeleteFunc(s.pending, func(u update) bool { return u.id < offset })
	}
	s.pending = slices.DeleteFunc(s.pending, func(u update) bool {
		age := s.opts.Clock.Since(u.at)
		return age > updateLife || age > clickLife && u.kind == "callback_query"
	})

	s.polls++
	s.waiting++
	mine := s.polls
	ctx, cancel := context.WithTimeout(r.ctx, time.Duration(timeout)*time.Second)
	defer cancel()
	s.unlock()
	go func() {
		select {
		case <-s.closed:
			cancel()
		case <-ctx.Done():
		}
	}()
	_ = s.until(ctx, func() bool { return len(s.pending) > 0 && !s.stalled || s.polls != mine || s.unreachable })
	s.mu.Lock()
	s.waiting--

	switch {
	case s.unreachable, s.stalled:
		return nil, refuse(http.StatusBadGateway, "no route")
	case s.polls != mine:
		return nil, refuse(http.StatusConflict, "terminated by other getUpdates request; make sure that only one bot instance is running")
	}
	s.rewound = false
	batch := []json.RawMessage{}
	for _, u := range s.pending[:min(len(s.pending), int(limit))] {
		batch, s.lastPoll = append(batch, u.wire), time.Now()
	}
	return batch, nil
}

// until is Await for a condition that needs the lock.
func (s *Server) until(ctx context.Context, done func() bool) error {
	return s.Await(ctx, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return done()
	})
}

func (s *Server) getWebhookInfo(request) (any, *refusal) {
	if s.unreachable {
		return nil, refuse(http.StatusBadGateway, "no route")
	}
	return Fields{"url": "", "has_custom_certificate": false, "pending_update_count": len(s.pending)}, nil
}

func (s *Server) deleteWebhook(request) (any, *refusal) {
	s.webhook = false
	return true, nil
}

// SetWebhook acts as if another program had set a webhook for the bot, or removed it.
func (s *Server) SetWebhook(set bool) {
	s.mu.Lock()
	defer s.unlock()
	s.webhook = set
}

// SetReachable fails every poll, or lets them work again. Updates are kept meanwhile.
func (s *Server) SetReachable(reachable bool) {
	s.mu.Lock()
	defer s.unlock()
	s.unreachable = !reachable
}

// SetStalled has polls hang with no error, as on a connection that has died, or go on.
func (s *Server) SetStalled(stalled bool) {
	s.mu.Lock()
	defer s.unlock()
	s.stalled = stalled
}

// Connected reports whether a bot is polling, or has just been given updates.
func (s *Server) Connected() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.unreachable && (s.waiting > 0 || time.Since(s.lastPoll) < time.Second)
}

// Unconfirmed counts the updates that no offset has passed.
func (s *Server) Unconfirmed() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.pending)
}

// Redeliver acts as if the last n updates, or their albums, had never been confirmed.
func (s *Server) Redeliver(n int) {
	s.mu.Lock()
	defer s.unlock()
	from := max(len(s.recent)-n, 0)
	for from > 0 && s.recent[from].album != "" && s.recent[from-1].album == s.recent[from].album {
		from--
	}
	if again := s.recent[from:]; len(again) > len(s.pending) {
		s.pending, s.rewound = slices.Clone(again), true
	}
}

// RestartIDs numbers updates from far below, as Telegram may after an idle week.
func (s *Server) RestartIDs() {
	s.mu.Lock()
	defer s.unlock()
	s.nextID, s.recent = s.nextID/7, nil
}
