package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"messrelay/internal/sleep"
	"messrelay/mess"
	"messrelay/relay/prompts"
)

// turnEnd is how a hook goes on once the agent has stopped.
type turnEnd struct {
	// lastWords go to a user who is away, whose reply is the next instruction.
	lastWords string
	away      bool
	// lingers goes on waiting for news when the user is not away.
	lingers bool
	// settle is how long a call that the host keeps in the background gets to show the news itself.
	settle time.Duration
	// start begins a turn. Unless it fails with errUnconfirmed, a failure means that none began.
	start func(ctx context.Context, text string) error
}

var errUnconfirmed = errors.New("the host did not say whether it took the message")

// awaitTurn starts the agent's next turn: on an instruction, an answer or mail.
func (k *hook) awaitTurn(ctx context.Context, end turnEnd) (started bool, err error) {
	if end.lingers = end.lingers && k.expectsNews(); !end.away && !end.lingers {
		return false, nil
	}
	ctx, done, err := k.wait(ctx, idle, nil)
	if err != nil {
		return false, err
	}
	defer done()
	var instructed chan prompts.Decision
	if end.away {
		instructed = make(chan prompts.Decision, 1)
		go func() {
			d, _ := k.sendPrompt(ctx, prompts.Prompt{Kind: mess.StoppedPrompt, Title: k.host.Title + " has stopped", Text: end.lastWords, OnlyAway: true})
			instructed <- d // A failure leaves the agent stopped, as it would be without a hook.
		}()
	}
	for arrivals := k.watch(ctx); instructed != nil || end.lingers; {
		select {
		case <-ctx.Done():
			return true, nil // The user has started one, or the host has gone.
		case d := <-instructed:
			if instructed = nil; d.Outcome == prompts.Answered && d.Text != "" {
				return true, end.start(ctx, "Your user is away, and has sent this through mess-relay:\n"+d.Text)
			}
		case n := <-arrivals:
			if sleep.For(ctx, end.settle) != nil || n.ref != "" && k.shown().Revisions[n.ref] >= n.revision {
				continue
			}
			if err := k.deliver(ctx, n, end.start); !errors.Is(err, fs.ErrExist) {
				return true, err
			}
		}
	}
	return false, nil
}

// wake is the record of starting a turn. News is queued in the relay while a turn runs, and has
// no record until one hook takes it.
type wake struct {
	Host, Text string
	State      wakeState
	Problem    string
}

type wakeState string

const (
	// uncertain is stored before each try, so a crash leaves it. It is never tried again.
	uncertain wakeState = "uncertain"
	delivered wakeState = "delivered"
	retry     wakeState = "retry"
	failed    wakeState = "failed"
)

const wakeTries = 3

// deliver starts a turn for news. It fails with fs.ErrExist if any hook has tried before.
func (k *hook) deliver(ctx context.Context, n news, start func(context.Context, string) error) error {
	path := k.state.path("wake", k.client.URL, k.client.Tenant, n.key)
	if err := k.state.create(path); err != nil {
		return err
	}
	for try := 1; ; try++ {
		w := wake{Host: k.host.Name, Text: n.text, State: uncertain}
		if err := k.state.write(path, w); err != nil {
			return err
		}
		err := start(ctx, n.text)
		switch {
		case err == nil || errors.Is(err, ErrRewake):
			w.State = delivered
		case errors.Is(err, errUnconfirmed):
			w.Problem = err.Error()
		case try < wakeTries:
			w.State, w.Problem = retry, err.Error()
		default:
			w.State, w.Problem = failed, err.Error()
		}
		if errWrite := k.state.write(path, w); w.State != retry || sleep.For(ctx, time.Duration(try)*time.Second) != nil {
			return cmp.Or(err, errWrite)
		}
	}
}

// missedWakes describes those of the past day that may have started no turn.
func (s state) missedWakes(h *Host) (problems []string) {
	for _, path := range s.withPrefix(filepath.Join(string(s), "wake-")) {
		info, err := os.Stat(path)
		if w := load[wake](path); err == nil && w.Host == h.Name && w.State != delivered && time.Since(info.ModTime()) < 24*time.Hour {
			problems = append(problems, fmt.Sprintf("a wake-up ended as %s (%s), so tell the agent yourself: %s", w.State, cmp.Or(w.Problem, "the hook ended"), w.Text))
		}
	}
	return problems
}
