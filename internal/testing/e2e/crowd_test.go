package e2e

import (
	"errors"
	"net/http/httptrace"
	"strings"
	"sync"
	"testing"
	"time"

	"messrelay/internal/api"
	"messrelay/mess"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

type waitEnd struct {
	requests.Waited
	err error
}

// crowd opens the same wait many times, and returns a function that collects their ends.
func (w *world) crowd(count int, wait requests.Wait) (collect func() []waitEnd) {
	owner, ends := w.owner(), make([]waitEnd, count)
	var all sync.WaitGroup
	for i := range ends {
		// One at a time, since some systems queue few connections.
		sent := make(chan struct{})
		markSent := sync.OnceFunc(func() { close(sent) })
		ctx := httptrace.WithClientTrace(w.ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { markSent() }})
		all.Go(func() {
			defer markSent()
			ends[i].Waited, ends[i].err = ops.Wait.Call(ctx, owner, wait)
		})
		<-sent
	}
	return func() []waitEnd { all.Wait(); return ends }
}

func TestEachOfACrowdOfWaitsEndsRightly(t *testing.T) {
	t.Parallel()
	const some = 50
	w := newWorld(t)
	server := w.start("serve")
	server.says("msg=listening")
	ignored, answered := w.post("Mow the lawn"), w.post("Feed the cat")

	untilStop := w.crowd(some, requests.Wait{Ref: ignored, Timeout: time.Hour})
	untilAnswer := w.crowd(some, requests.Wait{Ref: answered, Timeout: time.Hour})

	for _, end := range w.crowd(some, requests.Wait{Ref: ignored, Timeout: 100 * time.Millisecond})() {
		if end.err != nil || !end.TimedOut || end.Threads[0].Thread.Status != mess.Pending {
			t.Fatalf("a wait that ran out ended with %+v", end)
		}
	}

	w.succeeds("done", answered, "Fed")
	for _, end := range untilAnswer() {
		if end.err != nil || end.TimedOut || end.Threads[0].Thread.Status != mess.Completed {
			t.Fatalf("a wait that was answered ended with %+v", end)
		}
	}

	w.succeeds("stop")
	for _, end := range untilStop() {
		if !errors.Is(end.err, api.ErrGone) || !strings.HasSuffix(end.err.Error(), "it is stopping") {
			t.Fatalf("a wait that was open at the stop ended with %+v", end)
		}
	}
	log := server.wait().is(t, 0).stderr
	checkSound(t, log)
	omits(t, log, "level=ERROR", "cutting off")
}
