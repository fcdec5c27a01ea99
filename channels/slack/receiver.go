package slack

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"messrelay/channels"
	"messrelay/internal/sleep"
)

// The kinds of delivery, by their names in Socket Mode.
const (
	eventDelivery       = "events_api"
	interactionDelivery = "interactive"
	commandDelivery     = "slash_commands"
)

// delivery is something that Slack sent, by either transport.
type delivery struct {
	kind    string
	payload []byte
	// ack tells Slack that it arrived, with a body to encode unless that is nil.
	ack func(body any)
	// refuse makes Slack send an event again, and show that a click failed.
	refuse func()
}

// receiver is one call of Run.
type receiver struct {
	*app
	handler channels.Handler
	// stop ends Run with a fault.
	stop context.CancelCauseFunc
	// ended is closed when Run is ending.
	ended <-chan struct{}
	// inbox is the only way in for deliveries.
	inbox  chan delivery
	queues queues
	tasks  sync.WaitGroup

	// status belongs to the goroutine that called Run.
	status channels.Status
}

// Run passes the events of all the app's workspaces to the handler until ctx ends, and
// then returns nil.
func (a *app) Run(ctx context.Context, h channels.Handler) error {
	running, stop := context.WithCancelCause(ctx)
	r := &receiver{app: a, handler: h, stop: stop, ended: running.Done(), inbox: make(chan delivery), queues: queues{waiting: map[string][]func(){}}}
	stop(r.run(running))
	a.running.CompareAndSwap(r, nil)
	r.tasks.Wait()
	a.wire.CloseIdleConnections()

	if fault, ok := errors.AsType[*channels.Error](context.Cause(running)); ok {
		r.report(channels.Status{Problem: fault.Message})
		return fault
	}
	return nil
}

func (r *receiver) run(ctx context.Context) error {
	err := r.retry(ctx, newPauses(), func() (err error) {
		if !r.distributed() {
			_, err = r.own.identity(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	r.tasks.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case d := <-r.inbox:
				r.route(ctx, d)
			}
		}
	})
	if r.socketMode() {
		return r.runSockets(ctx)
	}
	return r.runHook(ctx)
}

func (r *receiver) deliver(d delivery) {
	select {
	case r.inbox <- d:
	case <-r.ended:
	}
}

// unreadable acknowledges a delivery that sending again would not mend, but lets a click fail.
func (a *app) unreadable(d delivery, err error) {
	a.opts.Log.Warn("Slack sent something unreadable", "kind", d.kind, "error", err)
	if d.kind == interactionDelivery {
		d.refuse()
	} else {
		d.ack(nil)
	}
}

func (r *receiver) report(status channels.Status) {
	if status != r.status {
		r.status = status
		r.handler.Status(status)
	}
}

// pauses spaces out attempts: the first is free, and the rest back off with jitter.
type pauses struct {
	backoff *backoff.ExponentialBackOff
	spent   bool
}

func newPauses() *pauses {
	b := backoff.NewExponentialBackOff()
	b.InitialInterval, b.MaxInterval = 200*time.Millisecond, 30*time.Second
	return &pauses{backoff: b}
}

func (p *pauses) next() time.Duration {
	if !p.spent {
		p.spent = true
		return 0
	}
	return p.backoff.NextBackOff()
}

// retry repeats an attempt until it works, needs the operator, or ctx ends.
func (r *receiver) retry(ctx context.Context, pause *pauses, attempt func() error) error {
	for {
		err := attempt()
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		failure := channels.Classify(err)
		if failure.Kind == channels.Broken {
			return failure
		}
		r.report(channels.Status{Problem: failure.Message})
		if err := sleep.On(ctx, r.opts.Clock, max(pause.next(), failure.RetryAfter)); err != nil {
			return err
		}
	}
}
