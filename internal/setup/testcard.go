package setup

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"messrelay/internal/drivers"
	"messrelay/internal/launch"
	"messrelay/internal/terminal"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
)

// Test is what came of the test card.
type Test string

// The results of a test.
const (
	Skipped    Test = "skipped"
	Passed     Test = "passed"
	Unanswered Test = "unanswered"
)

const testRequest = `request:
  intent: Is mess-relay working?
  context: [This is a test from mess-relay init. Press the button to finish the set-up.]
  options: [It works]`

const (
	// reloadPause lets a daemon notice a change that its health would not show,
	// such as another ID for a channel.
	reloadPause   = time.Second
	reloadTimeout = 30 * time.Second
	reloadPoll    = 100 * time.Millisecond
)

// test sends a card the whole way that an agent's would go.
func (w *wizard) test(ctx context.Context) error {
	_, env, err := load(w.draft.env)
	if err != nil {
		return err
	}
	// A daemon that was started on demand is stopped, so that the next has the new config.
	// One that a person started stays, and needs a moment to reload it.
	if release, err := launch.MakeWay(ctx, env); err == nil {
		release()
	} else {
		time.Sleep(reloadPause)
	}
	env = env.With("MESS_AGENT_ID", "mess-relay-init").With("MESS_TENANT", w.draft.tenant)
	exchange, err := launch.New(launch.Options{Log: slog.New(slog.DiscardHandler), Env: env})
	if err != nil {
		return err
	}
	defer exchange.Close()
	if err := w.awaitChannels(ctx, exchange); err != nil {
		return fmt.Errorf("no test card was posted: %w", err)
	}
	receipt, err := ops.Send.Call(ctx, exchange, requests.Sending{Text: testRequest})
	if err != nil {
		return fmt.Errorf("no test card was posted: %w", err)
	}
	return w.awaitClick(ctx, exchange, receipt.Threads[0].View)
}

func (w *wizard) awaitChannels(ctx context.Context, exchange ops.Conn) error {
	for end := time.After(reloadTimeout); ; {
		health, err := ops.Health.Call(ctx, exchange, struct{}{})
		// A tenant that is not found may be one that the daemon has yet to read.
		if err != nil && mess.CodeOf(err) != mess.NotFound {
			return err
		}
		for _, name := range w.draft.channels {
			switch i := slices.IndexFunc(health.Destinations, func(p relay.Part) bool { return p.Name == name }); {
			case i < 0:
				err = errors.New("the daemon has not taken the new config; `mess-relay doctor` says why")
			case health.Destinations[i].Problem != "":
				err = errors.New(health.Destinations[i].Problem)
			}
		}
		if err == nil {
			return nil
		}
		select {
		case <-end:
			return err
		case <-time.After(reloadPoll):
		}
	}
}

func (w *wizard) awaitClick(ctx context.Context, exchange ops.Conn, view requests.View) error {
	for _, name := range w.draft.channels {
		if !slices.ContainsFunc(view.Deliveries, func(d requests.Delivery) bool { return d.Destination == name }) {
			w.warn("the test card does not go to " + name + ", as the tenant's routes send it elsewhere: add that name to a route")
		}
	}
	limited, cancel := context.WithTimeout(ctx, w.TestFor)
	defer cancel()
	watcher := terminal.Watcher{Exchange: exchange, Screen: w.Screen, View: view}
	err := watcher.Watch(limited, `Press "It works" on the test card. Ctrl-C skips this.`)
	if limited.Err() != nil {
		err = nil
	}

	t := watcher.View.Thread
	if slices.ContainsFunc(t.Messages, func(m mess.Message) bool { return slices.Contains(drivers.All.Chats().Names(), m.Channel) }) {
		w.result.Test = Passed
		w.good("It works: the card went out, and the answer came back.")
	} else {
		w.result.Test = Unanswered
		w.Screen.Linef("Nobody pressed the button in the chat. If you did, run `%s`.", terminal.Command("doctor"))
	}
	// The card must not stay open, even after Ctrl-C.
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), reloadTimeout)
	defer cancel()
	_, cancelErr := ops.Send.Call(ctx, exchange, requests.Sending{Text: "cancel: {re: last, reason: The test is over.}"})
	if mess.CodeOf(cancelErr) == mess.AlreadyFinal {
		cancelErr = nil
	}
	_, readErr := ops.Read.Call(ctx, exchange, requests.Lookup{Ref: string(t.Ref)})
	return errors.Join(err, cancelErr, readErr)
}
