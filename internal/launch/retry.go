package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"time"

	"github.com/cenkalti/backoff/v5"

	"messrelay/internal/api"
	"messrelay/internal/sleep"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

const (
	// maxTries, with the pauses between them, come to about three seconds.
	maxTries = 9
	// stoppedPoll is how often Follow looks for the successor of a stopped daemon.
	stoppedPoll = 200 * time.Millisecond
)

// pauses spaces out tries. They start short again after a try that lasted.
type pauses struct {
	backoff.ExponentialBackOff
	tries int
	since time.Time
}

func newPauses() *pauses {
	return &pauses{since: time.Now(), ExponentialBackOff: backoff.ExponentialBackOff{
		InitialInterval: 10 * time.Millisecond, RandomizationFactor: 0.2, Multiplier: 2, MaxInterval: 5 * time.Second,
	}}
}

func (p *pauses) take(ctx context.Context) error {
	if time.Since(p.since) > p.MaxInterval {
		p.Reset()
	}
	err := sleep.For(ctx, p.NextBackOff())
	p.tries, p.since = p.tries+1, time.Now()
	return err
}

// Do implements ops.Conn. It repeats an operation for as long as the daemon goes away under
// it or lacks its store, within reason: a write under one key, a wait for the time left,
// and content from its start, if that is unread or can seek.
func (e *Exchange) Do(ctx context.Context, op *ops.Operation, in any) (any, error) {
	if op == ops.Follow.Operation {
		return nil, e.follow(ctx, *in.(*requests.Following))
	}
	parts := ops.PartsOf(in)
	*parts.Key = cmp.Or(*parts.Key, rand.Text())
	content := &countedReader{Reader: *parts.Content}
	*parts.Content = content
	end, resumed := time.Now().Add(*parts.Timeout), false
	return e.repeat(ctx, end, func(c *api.Client) (any, error) {
		if !content.rewind() {
			return nil, mess.Refuse(mess.Unavailable, "the daemon went away in the middle of the file: send it again")
		}
		if resumed && *parts.Timeout > 0 {
			*parts.Timeout = max(time.Until(end), time.Millisecond)
		}
		resumed = true
		return c.Do(ctx, op, in)
	})
}

type countedReader struct {
	io.Reader
	read int64
}

func (r *countedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.read += int64(n)
	return n, err
}

func (r *countedReader) rewind() bool {
	if seeker, ok := r.Reader.(io.Seeker); ok {
		if _, err := seeker.Seek(-r.read, io.SeekCurrent); err == nil {
			r.read = 0
		}
	}
	return r.read == 0
}

// repeat does not give up before end on a daemon that has answered before.
func (e *Exchange) repeat(ctx context.Context, end time.Time, try func(*api.Client) (any, error)) (result any, err error) {
	for pause := newPauses(); ; {
		client, err := e.daemon.find(ctx, true)
		if err != nil {
			return result, err
		}
		switch result, err = unlessFrozen(ctx, e.daemon, client, end, try); {
		case errors.Is(err, errFrozen):
			e.daemon.lost(client)
			return result, mess.Refuse(mess.Unavailable, "%v", err)
		case errors.Is(err, api.ErrGone):
			e.daemon.lost(client)
			err = mess.Refuse(mess.Unavailable, "%v; check that it runs, then try again", err)
		case mess.CodeOf(err) != mess.Unavailable:
			if err == nil {
				e.reached.Store(true)
			}
			return result, err
		}
		if pause.tries+1 >= maxTries && (!e.reached.Load() || time.Now().After(end)) {
			return result, err
		}
		if err := pause.take(ctx); err != nil {
			return result, err
		}
	}
}

// follow starts the daemon again after a crash, but after a stop it waits for someone else
// to. Each stream begins where the last one ended. It ends early only on a daemon's refusal.
func (e *Exchange) follow(ctx context.Context, f requests.Following) error {
	resumed := f
	resumed.Reached = func(next store.Seq) {
		if resumed.From = next; f.Reached != nil {
			f.Reached(next)
		}
	}
	for pause := newPauses(); ; {
		client, err := e.daemon.find(ctx, false)
		if errors.Is(err, errStopped) {
			pause = newPauses()
			if err := sleep.For(ctx, stoppedPoll); err != nil {
				return err
			}
			continue
		}
		if err == nil {
			_, err = ops.Follow.Call(ctx, client, resumed)
			if code := mess.CodeOf(err); code != "" && code != mess.Unavailable {
				return err
			}
			e.daemon.lost(client)
		}
		if err := pause.take(ctx); err != nil {
			return err
		}
	}
}
