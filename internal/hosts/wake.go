package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"messrelay/config"
	"messrelay/internal/launch"
	"messrelay/mess"
	"messrelay/relay/mail"
	"messrelay/relay/ops"
	"messrelay/relay/prompts"
	"messrelay/relay/requests"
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
			d, _ := k.put(ctx, prompts.Prompt{Kind: mess.StoppedPrompt, Title: k.host.Title + " has stopped", Text: end.lastWords, OnlyAway: true})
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
			if !pause(ctx, end.settle) || n.ref != "" && k.shown().Revisions[n.ref] >= n.revision {
				continue
			}
			if err := k.deliver(ctx, n, end.start); !errors.Is(err, fs.ErrExist) {
				return true, err
			}
		}
	}
	return false, nil
}

func (k *hook) shown() shown { return load[shown](k.state.shownFile(k.Conversation)) }

func (k *hook) hasMail() bool { return slices.Contains(k.client.Toolsets, config.MailTools) }

func (k *hook) expectsNews() bool { return k.hasMail() || len(k.shown().Revisions) > 0 }

// news is a reason to start a turn. Its text holds nobody's words, as a host would not fence them.
type news struct {
	// key is the same for every hook that hears of it.
	key, text string
	ref       mess.Ref
	revision  int
}

// watch reports what the conversation has not seen, until ctx ends.
func (k *hook) watch(ctx context.Context) <-chan news {
	arrivals, seen := make(chan news), k.shown()
	exchange, err := k.exchange(launch.Options{Connection: seen.Connection, LeavesStopped: true})
	if err != nil {
		return nil
	}
	keepLooking := func(look func() ([]news, error)) {
		for ctx.Err() == nil {
			found, err := look()
			for _, n := range found {
				select {
				case arrivals <- n:
				case <-ctx.Done():
				}
			}
			// Unread mail ends each wait at once, and a relay that is down may come back.
			if err != nil || len(found) > 0 {
				pause(ctx, 2*time.Second)
			}
		}
	}
	if revisions := maps.Clone(seen.Revisions); len(revisions) > 0 {
		go keepLooking(func() ([]news, error) { return k.awaitAnswers(ctx, exchange, revisions) })
	}
	if k.hasMail() {
		go keepLooking(func() ([]news, error) { return awaitMail(ctx, exchange) })
	}
	return arrivals
}

// awaitAnswers moves seen past the changes that it has looked at.
func (k *hook) awaitAnswers(ctx context.Context, exchange *launch.Exchange, seen map[mess.Ref]int) (found []news, err error) {
	waited, err := ops.Wait.Call(ctx, exchange, requests.Wait{Seen: seen, Timeout: longestWait})
	for _, v := range waited.Threads {
		t := v.Thread
		if m, isNews := v.News(max(seen[t.Ref], 1)); isNews && k.workplace().Made(t) {
			text := fmt.Sprintf("mess-relay: %s has news for you. Call mess_status with this ref, and carry on.", t.Ref)
			found = append(found, news{t.MessageRef(m), text, t.Ref, v.Revision})
		}
		seen[t.Ref] = v.Revision
	}
	return found, err
}

// awaitMail keys unread mail by the newest message and the length of each room.
func awaitMail(ctx context.Context, exchange *launch.Exchange) ([]news, error) {
	waited, err := ops.WaitForMail.Call(ctx, exchange, mail.Wait{Timeout: longestWait})
	if err != nil || waited.Line == "" {
		return nil, err
	}
	me, errAgent := ops.RegisterAgent.Call(ctx, exchange, mail.Registration{})
	inbox, errInbox := ops.ReadMail.Call(ctx, exchange, mail.Query{Paging: mail.Paging{Limit: 1}})
	key, err := me.Name, cmp.Or(errAgent, errInbox)
	for _, m := range inbox.Rows {
		key += " " + string(m.ID)
	}
	for rooms, offset := (mail.Page[mail.Room]{More: true}), 0; rooms.More && err == nil; offset += mail.MaxPage {
		rooms, err = ops.Rooms.Call(ctx, exchange, mail.Paging{Limit: mail.MaxPage, Offset: offset})
		for _, room := range rooms.Rows {
			if room.Unread > 0 {
				key += fmt.Sprintf(" %s=%d", room.Name, room.Posts)
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return []news{{key: key, text: "mess-relay: you have " + waited.Line + ". Read that with read_inbox or read_channel."}}, nil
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
		if errWrite := k.state.write(path, w); w.State != retry || !pause(ctx, time.Duration(try)*time.Second) {
			return cmp.Or(err, errWrite)
		}
	}
}

// missedWakes describes those of the past day that may have started no turn.
func (s state) missedWakes(h *Host) (problems []string) {
	for _, path := range s.starting(filepath.Join(string(s), "wake-")) {
		info, err := os.Stat(path)
		if w := load[wake](path); err == nil && w.Host == h.Name && w.State != delivered && time.Since(info.ModTime()) < 24*time.Hour {
			problems = append(problems, fmt.Sprintf("a wake-up ended as %s (%s), so tell the agent yourself: %s", w.State, cmp.Or(w.Problem, "the hook ended"), w.Text))
		}
	}
	return problems
}
