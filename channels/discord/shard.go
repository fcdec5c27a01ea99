package discord

import (
	"context"
	"errors"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/gorilla/websocket"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
	"messrelay/internal/sleep"
)

const (
	// steadyAfter is how long a connection must last to reset the backoff.
	steadyAfter = time.Minute
	// maxFailedResumes is when a session's address is given up.
	maxFailedResumes = 5
)

const (
	closeBadShard      = 4010
	closeTooManyGuilds = 4011
	closeIntentRefused = 4014
)

// fatalCloses holds the close codes that connecting again in the same way cannot mend.
var fatalCloses = map[int]string{
	4004:               "the bot token is wrong; " + fixToken,
	closeBadShard:      "it refused the shards that it had asked for, for the bot's servers; restart the relay",
	closeTooManyGuilds: "a shard has too many servers, and Discord asks for no more shards; restart the relay",
	4012:               "it no longer speaks version " + apiVersion + " of its API; update mess-relay",
	4013:               "it does not know the intents asked for; update mess-relay",
	closeIntentRefused: "the bot may not read message content; " + fixIntent + ", and restart the relay",
}

// sessionEndingCloses holds the close codes after which there is nothing to resume.
var sessionEndingCloses = []int{4003, 4007, 4009}

// errResharded ends a shard, whose servers others take over.
var errResharded = errors.New("it is being replaced, as Discord asks for another number of shards")

// shard has the events of a share of the bot's servers, and outlasts its connections. Shard 0
// has the direct messages too.
type shard struct {
	*gateway
	id, count int
	events    *events
	// inLine lets the next shard start.
	inLine func()

	// Only the shard's goroutine touches these.
	position
	known         terms
	failedResumes int
	// bookmarked is when the position was last queued to be stored, and moved if it has changed since.
	bookmarked time.Time
	moved      bool
	// inherited is set while an earlier Run's session is being resumed.
	inherited bool

	// The gateway's lock guards these. handled is a position before which no event is waiting.
	handled position
	state   channels.Status
}

// shardKey is the part of a server's ID that picks its shard.
func shardKey(guild string) uint64 { return snowflake(guild) >> snowflakeShift }

func (s *shard) holds(guild string) bool { return shardKey(guild)%uint64(s.count) == uint64(s.id) }

func (s *shard) run(ctx context.Context) {
	defer s.inLine()
	s.events, s.inherited = startEvents(s.gateway), s.Session.ID != ""
	defer s.finish()

	pauses := newBackoff(30 * time.Second)
	for ctx.Err() == nil {
		began := s.clock.Now()
		err := s.connect(ctx)
		if ctx.Err() != nil {
			return
		}
		if err = s.judge(ctx, err); errors.Is(err, errResharded) {
			s.reshard(s.known.shards())
			s.report(channels.Status{Problem: err.Error()})
			return
		}
		failure := channels.Classify(err)
		s.report(channels.Status{Problem: failure.Message})
		if failure.Kind == channels.Broken {
			s.end(failure)
			return
		}
		if s.clock.Since(began) >= steadyAfter {
			pauses.Reset()
		}
		pause := max(pauses.NextBackOff(), failure.RetryAfter)
		s.log.Info("reconnecting to Discord", "shard", s.id, "in", pause.Round(time.Millisecond), "cause", failure.Message)
		_ = sleep.On(ctx, s.clock, pause) // The loop ends with ctx.
	}
}

func newBackoff(longest time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: 250 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: longest,
	}
}

// connect serves one connection, and returns why it ended.
func (s *shard) connect(ctx context.Context) (err error) {
	if s.failedResumes++; s.Session.ID != "" && s.failedResumes <= maxFailedResumes {
		s.inLine()
		if s.known, err = s.terms(ctx, math.MaxInt64); err != nil {
			s.failedResumes--
			return err
		}
		return serve(ctx, s, s.Session.Address, func(bool) {})
	}

	s.entrance.turn.Lock()
	s.inLine()
	var once sync.Once
	endTurn := func(identified bool) {
		once.Do(func() {
			if identified {
				s.noteIdentify(s.id)
			}
			s.entrance.turn.Unlock()
		})
	}
	defer endTurn(false)
	if s.known, err = s.admit(ctx, s.id); err != nil {
		return err
	}
	if s.known.shards() != s.count {
		return errResharded
	}
	s.Session, s.inherited = session{ReadsContent: s.known.app.readsContent()}, false
	return serve(ctx, s, s.known.URL, endTurn)
}

// judge classifies the end of a connection, and drops a session that ended with it.
func (s *shard) judge(ctx context.Context, err error) error {
	if websocket.IsCloseError(err, closeIntentRefused) && s.Session.ReadsContent {
		if app, err := s.application(ctx); err != nil || !app.readsContent() {
			s.Session = session{}
			return adapter.Fail(channels.Temporary, "Message Content Intent was turned off, so the bot connects again without it")
		}
	}
	if websocket.IsCloseError(err, closeBadShard, closeTooManyGuilds) {
		var askErr error
		s.Session = session{}
		if s.known, askErr = s.terms(ctx, 0); askErr != nil {
			err = askErr
		} else if s.known.shards() != s.count {
			err = errResharded
		}
	}
	if refused, ok := errors.AsType[*refusal](err); ok && refused.code == 0 && refused.status != http.StatusUnauthorized && !channels.MayMend(err) {
		return adapter.Fail(channels.Temporary, "%v", err) // a proxy's refusal, which may end
	}
	if _, classified := errors.AsType[*channels.Error](err); classified || errors.Is(err, errResharded) {
		return err
	}
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok && fatalCloses[closed.Code] != "" {
		return adapter.Fail(channels.Broken, "Discord closed the connection with code %d: %s", closed.Code, fatalCloses[closed.Code])
	}
	if websocket.IsCloseError(err, sessionEndingCloses...) {
		s.Session = session{}
	}
	return adapter.Fail(channels.Temporary, "the connection to Discord is down, and will be tried again: %s", s.api.redact(err.Error()))
}
