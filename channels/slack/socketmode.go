package slack

import (
	"context"
	"fmt"
	"slices"
	"time"

	"messrelay/channels"
	"messrelay/internal/sleep"
)

// This loop replaces slack-go's socketmode package, which closes a socket before
// it opens the next and so misses the clicks in between, reopens without pause
// when Slack says that there are too many, retries a wrong token for ever, and
// never acknowledges an event that it cannot decode.

const (
	// steadyAfter is the age at which a socket's end no longer counts as a failure.
	steadyAfter = 10 * time.Second
	// overlap is how long a replaced socket is still read, if Slack leaves it open.
	overlap = 15 * time.Second
	// crowdedPause is the least wait once Slack has said that there are too many sockets.
	crowdedPause = 10 * time.Second
	// recountAfter is when a warning about other sockets is checked again. Slack
	// counts them only in its greeting.
	recountAfter = 5 * time.Minute

	shareAdvice = "Slack gives each click and reply to only one of them: stop the other process, or give each relay its own app"
)

func (r *receiver) runSockets(ctx context.Context) error {
	var (
		current *socket
		open    []*socket
		pause   = newPauses()
	)
	for {
		var next *socket
		err := r.retry(ctx, pause, func() (err error) {
			open = slices.DeleteFunc(open, (*socket).isClosed)
			next, err = r.dial(ctx)
			return err
		})
		if err != nil {
			return err
		}
		// If Slack counts only the new socket, the old one closed before we noticed.
		gap := current == nil || current.isClosed() || next.siblings == 0
		if old := current; old != nil {
			r.tasks.Go(func() { old.retire(r.opts.Clock) })
		}
		others := next.siblings - len(open)
		recount := others > 0
		if current != nil && current.silent.Load() {
			others--
		}
		current, open = next, append(open, next)

		status := channels.Status{Online: true}
		if others > 0 {
			status.Problem = fmt.Sprintf("another process seems to share this Slack app (%d other sockets). %s", others, shareAdvice)
		}
		r.report(status)
		if gap {
			r.handler.Connected()
		}
		close(next.resume)

		opened := r.opts.Clock.Now()
		wait, err := r.awaitEnd(ctx, current, recount)
		if err != nil {
			return err
		}
		if r.opts.Clock.Since(opened) > steadyAfter {
			pause = newPauses()
		}
		if err := sleep.On(ctx, r.opts.Clock, max(wait, pause.next())); err != nil {
			return err
		}
	}
}

// awaitEnd returns when a socket should be replaced, with the least time to wait first.
func (r *receiver) awaitEnd(ctx context.Context, s *socket, shared bool) (time.Duration, error) {
	var recount <-chan time.Time
	if shared {
		timer := r.opts.Clock.NewTimer(recountAfter)
		defer timer.Stop()
		recount = timer.Chan()
	}
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-recount:
		return 0, nil
	case reason := <-s.ending:
		switch reason {
		case "link_disabled":
			return 0, errSocketModeOff
		case "too_many_websockets":
			r.report(channels.Status{Problem: errCrowded.Message})
			return crowdedPause, nil
		case lost:
			r.report(channels.Status{Problem: "the connection to Slack was lost; reconnecting"})
		}
		return 0, nil
	}
}

var (
	errSocketModeOff = &channels.Error{Kind: channels.Broken,
		Message: "Socket Mode is off for this Slack app: turn it on on the app's Socket Mode page"}
	errCrowded = &channels.Error{Kind: channels.RateLimited, RetryAfter: crowdedPause,
		Message: "this Slack app has too many sockets open. " + shareAdvice}
)

// socketURL returns an address that is good for one socket.
func (a *app) socketURL(ctx context.Context) (string, error) {
	_, address, err := a.client("", a.http).StartSocketModeContext(ctx)
	if code := codeOf(err); code == "missing_scope" || meaningOf(code) == meaningOf("invalid_auth") {
		return "", &channels.Error{Kind: channels.Broken,
			Message: fmt.Sprintf("cannot connect to Slack: the app token is wrong or revoked: %s (%s)", makeAppToken, code)}
	}
	return address, a.failed("connect to Slack", err)
}
