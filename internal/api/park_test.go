package api

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"messrelay/mess"
	"messrelay/relay"
)

// waiter is an exchange whose waits last until they are given an end.
type waiter struct {
	spy
	begun chan context.Context
	end   chan error
}

func (w waiter) Wait(ctx context.Context, wait relay.Wait) (relay.Waited, error) {
	w.begun <- ctx
	select {
	case err := <-w.end:
		return relay.Waited{Threads: []relay.View{{Withheld: wait.Ref}}}, err
	case <-ctx.Done():
		return relay.Waited{}, ctx.Err()
	}
}

func TestAParkedWaitEndsLikeAnyOther(t *testing.T) {
	f, w := newFixture(t, nil, "default"), waiter{begun: make(chan context.Context), end: make(chan error)}
	f.opts.As = func(relay.Caller) relay.Exchange { return w }
	f.waits.Store(plainWaits)
	client := f.client("agent", ClientOptions{})
	endWith := func(err error) {
		if ctx := <-w.begun; ctx.Value(http.ServerContextKey) != nil {
			t.Error("the wait was not parked")
		}
		left, cancel := context.WithCancel(t.Context())
		if cancel(); f.AwaitParked(left) == nil {
			t.Error("a shutdown would not wait for it")
		}
		w.end <- err
	}

	go endWith(nil)
	if waited, err := client.Wait(t.Context(), relay.Wait{Ref: "last"}); err != nil || waited.Threads[0].Withheld != "last" {
		t.Errorf("got %+v, %v", waited, err)
	}

	go endWith(&mess.Refusal{Code: mess.TooFast, RetryAfter: 7})
	status, header := f.raw(http.MethodPost, exchanges+"default/wait", "agent", "")
	if status != http.StatusTooManyRequests || header.Get("Retry-After") != "7" || header.Get("Cache-Control") != "no-store" {
		t.Errorf("a refusal came as %d with %v", status, header)
	}

	ctx, leave := context.WithCancel(t.Context())
	served := make(chan context.Context, 1)
	go func() { served <- <-w.begun; leave() }()
	if _, err := client.Wait(ctx, relay.Wait{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-(<-served).Done()
	if err := f.AwaitParked(t.Context()); err != nil {
		t.Error(err)
	}
}

type panicker struct{ spy }

func (panicker) Wait(context.Context, relay.Wait) (relay.Waited, error) { panic("a bug") }

func TestAPanicInAParkedWaitEndsOnlyThat(t *testing.T) {
	f := newFixture(t, nil, "default")
	f.opts.As = func(relay.Caller) relay.Exchange { return panicker{} }
	f.waits.Store(plainWaits)
	if _, err := f.client("agent", ClientOptions{}).Wait(t.Context(), relay.Wait{}); !errors.Is(err, ErrGone) {
		t.Errorf("got %v", err)
	}
}
