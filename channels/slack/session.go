package slack

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"messrelay/channels"
	"messrelay/channels/internal/adapter"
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

// session is one call of Run.
type session struct {
	*Platform
	handler channels.Handler
	// stop ends Run with a fault.
	stop context.CancelCauseFunc
	// ended is closed when Run is ending.
	ended <-chan struct{}
	// inbox is the only way in for deliveries.
	inbox chan delivery
	tasks sync.WaitGroup

	// status belongs to the goroutine that called Run.
	status channels.Status
}

const maxQueuedMessages = 1024

// Run passes events to the handler until ctx ends, and then returns nil.
func (p *Platform) Run(ctx context.Context, h channels.Handler) error {
	running, stop := context.WithCancelCause(ctx)
	s := &session{Platform: p, handler: h, stop: stop, ended: running.Done(), inbox: make(chan delivery)}
	stop(s.run(running))
	p.running.CompareAndSwap(s, nil)
	s.tasks.Wait()
	p.wire.CloseIdleConnections()

	if fault, ok := errors.AsType[*channels.Error](context.Cause(running)); ok {
		s.report(channels.Status{Problem: fault.Message})
		return fault
	}
	return nil
}

func (s *session) run(ctx context.Context) error {
	err := s.insist(ctx, newPacer(), func() error {
		_, err := s.identity(ctx)
		return err
	})
	if err != nil {
		return err
	}
	s.tasks.Go(func() { s.route(ctx) })
	if s.socketMode() {
		return s.runSockets(ctx)
	}
	return s.runHook(ctx)
}

func (s *session) deliver(d delivery) {
	select {
	case s.inbox <- d:
	case <-s.ended:
	}
}

// route never waits for the handler: messages queue in their order, and all else
// gets a goroutine.
func (s *session) route(ctx context.Context) {
	messages := make(chan func(), maxQueuedMessages)
	defer close(messages)
	s.tasks.Go(func() {
		for hear := range messages {
			if ctx.Err() == nil {
				hear()
			}
		}
	})
	for {
		select {
		case <-ctx.Done():
			return
		case d := <-s.inbox:
			switch d.kind {
			case eventDelivery:
				s.onEvent(ctx, d, messages)
			case interactionDelivery:
				s.tasks.Go(func() { s.onInteraction(ctx, d) })
			case commandDelivery:
				s.tasks.Go(func() { s.onCommand(ctx, d) })
			default:
				s.tasks.Go(func() { d.ack(nil) })
			}
		}
	}
}

// unreadable acknowledges a delivery that sending again would not mend.
func (s *session) unreadable(d delivery, err error) {
	s.opts.Log.Warn("Slack sent something unreadable", "kind", d.kind, "error", err)
	d.ack(nil)
}

func (s *session) report(status channels.Status) {
	if status != s.status {
		s.status = status
		s.handler.Status(status)
	}
}

// pacer spaces out attempts: the first is free, and the rest back off with jitter.
type pacer struct {
	backoff *backoff.ExponentialBackOff
	spent   bool
}

func newPacer() *pacer {
	b := backoff.NewExponentialBackOff()
	b.InitialInterval, b.MaxInterval = 200*time.Millisecond, 30*time.Second
	return &pacer{backoff: b}
}

func (p *pacer) next() time.Duration {
	if !p.spent {
		p.spent = true
		return 0
	}
	return p.backoff.NextBackOff()
}

// insist repeats an attempt until it works, needs the operator, or ctx ends.
func (s *session) insist(ctx context.Context, pace *pacer, attempt func() error) error {
	for {
		err := attempt()
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		failure := channels.Classify(err)
		if failure.Kind == channels.Broken {
			return failure
		}
		s.report(channels.Status{Problem: failure.Message})
		if err := adapter.Sleep(ctx, s.opts.Clock, max(pace.next(), failure.RetryAfter)); err != nil {
			return err
		}
	}
}
