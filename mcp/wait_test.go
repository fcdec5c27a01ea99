package mcp_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"messrelay/channels"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

func TestWaitReturnsEachChangeOnce(t *testing.T) {
	w := newWorld(t)
	a := w.connect()
	ref := a.ask("Is the door shut?")
	for i, named := range []any{ref, "last", nil} {
		r := a.call("mess_wait", args{"ref": named, "timeout": 0.001})
		r.expect(r.TimedOut && len(r.rows) == 0 && (named == nil || r.Current.Ref == ref), "a timeout with the present state")

		waiting := w.blockedWait(a, args{"ref": named})
		progress := fmt.Sprint("Step ", i)
		w.say(ref, "status: {code: in_progress, message: "+progress+"}")
		r = waiting()
		r.expect(!r.TimedOut && r.rows[0].HasUpdates && r.rows[0].Latest.Text == progress, "the progress")
	}
}

func TestOwnMessageNeitherWakesNorHides(t *testing.T) {
	w := newWorld(t)
	a := w.connect()
	ref := a.ask("Is the door shut?")
	a.call("mess_answer", args{"ref": ref, "answer": "The back one"})
	r := a.call("mess_wait", args{"ref": ref, "timeout": 0})
	r.expect(r.TimedOut, "no news")

	w.act(ref, channels.ActClaim, "")
	a.call("mess_answer", args{"ref": ref, "answer": "No hurry"})
	r = a.call("mess_wait", args{"ref": ref, "timeout": 0})
	r.expect(!r.TimedOut && r.rows[0].Status == "claimed", "the claim")
}

func TestRequestThatTimesOutGivesItsRef(t *testing.T) {
	a := newWorld(t).connect()
	r := a.call("mess_request", args{"intent": "Is the door shut?", "wait": 0.001})
	r.expect(r.TimedOut && r.Ref != "" && r.Status == "pending" && strings.Contains(r.Next, "mess_wait"), "the ref")
}

func TestTimeoutsAreReadAndCapped(t *testing.T) {
	w := newWorld(t)
	a := w.connect()
	ref := a.ask("Is the door shut?")
	w.act(ref, channels.ActDone, "Shut")
	for given, want := range map[any]time.Duration{nil: 50 * time.Second, "90": 90 * time.Second, "5m": 5 * time.Minute, 1e30: 12 * time.Hour} {
		a.call("mess_wait", args{"ref": ref, "timeout": given})
		if got := receive(t, w.waits).Timeout; got != want {
			t.Errorf("timeout %v: got %v, want %v", given, got, want)
		}
	}
	asking := a.start(&sdk.CallToolParams{Name: "mess_request", Arguments: args{"intent": "And the window?", "wait": 600}})
	wait := receive(t, w.waits)
	w.act(wait.Ref, channels.ActDone, "Shut")
	asking().expect(wait.Timeout == 50*time.Second, "a wait of 50 s")
}

func TestLongWaitReportsProgress(t *testing.T) {
	for _, version := range versions {
		w := newWorld(t)
		a := dial(t, w.options(), version)
		ref := a.ask("Is the door shut?")
		params := &sdk.CallToolParams{Name: "mess_wait", Arguments: args{"ref": ref}, Meta: sdk.Meta{"progressToken": "door"}}
		waiting := a.start(params)
		receive(t, w.waits)
		for _, want := range []float64{15, 30} {
			w.clock.Advance(15 * time.Second)
			if got := receive(t, a.progress); got != want {
				t.Errorf("%s: progress %v, want %v", version, got, want)
			}
		}
		w.act(ref, channels.ActClaim, "")
		r := waiting()
		r.expect(r.Waited == 30, "30 seconds waited")
	}
}

func TestWaitGivesWhatDidNotFitNextTime(t *testing.T) {
	w := newWorld(t)
	a := w.connect()
	const threads = 12
	for i := range threads {
		w.act(a.ask(fmt.Sprint("Read page ", i)), channels.ActDone, strings.Repeat("words ", 600))
	}
	seen, calls := map[string]int{}, 0
	for r := a.call("mess_wait", args{"timeout": 0}); !r.TimedOut; r = a.call("mess_wait", args{"timeout": 0}) {
		calls++
		for _, row := range r.rows {
			seen[row.Ref]++
			r.expect(seen[row.Ref] == 1, "each thread once")
		}
	}
	if len(seen) != threads || calls < 2 {
		t.Errorf("%d threads in %d calls", len(seen), calls)
	}
}

// measured reports how many messages each result of a send or a wait has brought.
type measured struct {
	ops.Conn
	brought func(messages int)
}

func (m measured) Do(ctx context.Context, op *ops.Operation, in any) (any, error) {
	out, err := m.Conn.Do(ctx, op, in)
	if waited, ok := out.(*requests.Waited); ok && in.(*requests.Wait).Timeout > 0 && err == nil {
		m.brought(len(waited.Threads[0].Thread.Messages))
	}
	if receipt, ok := out.(*requests.Receipt); ok && err == nil {
		m.brought(len(receipt.Threads[0].Thread.Messages))
	}
	return out, err
}

func TestResultsTakeOnlyWhatTheyShowOfALongThread(t *testing.T) {
	w := newWorld(t)
	o := w.options()
	o.Exchange = measured{o.Exchange, func(messages int) {
		if messages > 3 {
			t.Errorf("%d messages came, where the request, the answer and the news would do", messages)
		}
	}}
	a := dial(t, o, "")
	ref := a.ask("Is the door shut?")
	w.say(ref, "response: Half of it")
	for i := range 5 {
		progress := fmt.Sprint("Step ", i)
		w.say(ref, "status: {code: in_progress, message: "+progress+"}")
		r := a.call("mess_wait", args{"ref": ref})
		r.expect(r.rows[0].Latest.Text == progress && r.rows[0].Answer[0].Text == "Half of it", "the progress and the answer")
	}
	r := a.call("mess_answer", args{"ref": ref, "answer": "No hurry"})
	r.expect(strings.HasPrefix(r.Message, "Follow-up sent"), "the receipt")
}
