package relay_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/channels/discord"
	"messrelay/channels/slack"
	"messrelay/config"
	"messrelay/internal/secret"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/internal/testing/sim/slacksim"
	"messrelay/mess"
	"messrelay/store"
)

// slowRig is a rig whose store can be held up, and whose adapter has a clock of its own.
type slowRig struct {
	*rig
	botClock *clockwork.FakeClock
	// begun and ended get a value for each click that reaches the relay.
	begun, ended chan struct{}
	// connected gets one once the relay has stored the gap before a connection, until when no click is read.
	connected chan struct{}
}

func withASlowStore(t *testing.T, test func(*slowRig)) {
	t.Parallel()
	for _, kind := range []config.Platform{"discord", "slack"} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			r := &slowRig{newRig(t), clockwork.NewFakeClockAt(time.Now()), make(chan struct{}, 16), make(chan struct{}, 16), make(chan struct{}, 16)}
			if kind == "discord" {
				server := discordsim.New(t, discordsim.Options{HeartbeatInterval: time.Hour})
				r.in(server, kind, func() (channels.Platform, error) {
					p, err := discord.New(discord.Options{Token: secret.New(server.Token()), APIURL: server.APIURL(), Clock: r.botClock})
					return watchedPlatform{p, r}, err
				})
			} else {
				server := slacksim.New(t, slacksim.Options{FormWait: time.Millisecond})
				r.in(server, kind, func() (channels.Platform, error) {
					p, err := slack.New(slack.Options{BotToken: secret.New(server.BotToken()), AppToken: secret.New(server.AppToken()), APIURL: server.APIURL(), Clock: r.botClock})
					return watchedPlatform{p, r}, err
				})
			}
			r.start()
			r.take(r.connected)
			test(r)
		})
	}
}

// fullPlatform is what a wrapper must pass on for an adapter to keep its abilities.
type fullPlatform interface {
	channels.Platform
	channels.Historian
	channels.Threader
	channels.Reactor
}

type watchedPlatform struct {
	fullPlatform
	rig *slowRig
}

func (p watchedPlatform) Run(ctx context.Context, h channels.Handler) error {
	return p.fullPlatform.Run(ctx, watchedHandler{h, p.rig})
}

type watchedHandler struct {
	channels.Handler
	rig *slowRig
}

func (h watchedHandler) Connected() {
	h.Handler.Connected()
	h.rig.connected <- struct{}{}
}

func (h watchedHandler) Act(ctx context.Context, click channels.Click) (channels.Response, error) {
	h.rig.begun <- struct{}{}
	defer func() { h.rig.ended <- struct{}{} }()
	return h.Handler.Act(ctx, click)
}

func (r *slowRig) take(signal <-chan struct{}) {
	r.t.Helper()
	select {
	case <-signal:
	case <-r.ctx.Done():
		r.t.Fatal("gave up waiting for the relay")
	}
}

// holdStore keeps the store's one writer busy.
func (r *slowRig) holdStore() (release func()) {
	held, released := make(chan struct{}), make(chan struct{})
	go r.store.Commit(r.ctx, "home", store.Write{Decide: func(store.Snapshot) (store.Change, error) { //nolint:errcheck // It changes nothing.
		close(held)
		<-released
		return store.Change{}, nil
	}})
	r.take(held)
	release = sync.OnceFunc(func() { close(released) })
	r.t.Cleanup(release)
	return release
}

// tooSlowly stores a person's action only after the platform's deadline, and
// requires that they were not told before that it had gone through.
func (r *slowRig) tooSlowly(act func(context.Context) (sim.Ack, error)) {
	r.t.Helper()
	release := r.holdStore()
	watching, giveUp := context.WithCancel(r.ctx)
	defer giveUp()
	acknowledged := make(chan bool, 1)
	go func() {
		ack, err := act(watching)
		acknowledged <- err == nil && len(ack.Errors) == 0
	}()
	r.take(r.begun)
	r.botClock.Advance(3 * time.Second)
	time.AfterFunc(200*time.Millisecond, giveUp) // Silence has no signal.
	same(r.rig, "acknowledged before it was stored", <-acknowledged, false)
	release()
	r.take(r.ended)
}

func (r *slowRig) openForm(card sim.Message, label string) *sim.Form {
	r.t.Helper()
	form := r.click(r.ana, card, label).Form
	r.take(r.begun)
	r.take(r.ended)
	return form
}

func (r *slowRig) submit(form *sim.Form, text string, files ...sim.File) {
	r.t.Helper()
	ack, err := r.chat.Submit(r.ctx, r.ana, form, text, files...)
	r.must(err)
	same(r.rig, "complaints", len(ack.Errors), 0)
}

// drain returns once all that was stored before has been applied, as a thread's events keep their order.
func (r *slowRig) drain(ref string, card sim.Message) {
	r.t.Helper()
	r.chat.Reply(r.chat.AddPerson("Bo"), card, "That is all")
	r.settle("the last word is heard", func() bool { return strings.Contains(r.said(ref), "That is all") })
}

func TestASlowClickIsNotAcknowledgedAndCountsOnce(t *testing.T) {
	t.Parallel()
	for label, c := range map[string]struct {
		request string
		status  mess.Status
	}{
		"Claim":    {"intent: Shut the door", mess.Claimed},
		"Done":     {"intent: Shut the door", mess.Completed},
		"Red":      {"intent: Pick one, options: [Red, Blue]", mess.Completed},
		"go-ahead": {"intent: Open the valve, confirm_before: true", mess.NeedsConfirmation},
	} {
		t.Run(label, func(t *testing.T) {
			withASlowStore(t, func(r *slowRig) {
				ref := r.ask(c.request)
				card := r.delivered(ref)
				var button string
				for _, b := range card.Buttons {
					if strings.Contains(b, label) {
						button = b
					}
				}
				r.tooSlowly(func(ctx context.Context) (sim.Ack, error) { return r.chat.Click(ctx, r.ana, card, button) })
				r.settle("the click counts", func() bool { return r.status(ref) == c.status })
				same(r.rig, "the card has changed", r.delivered(ref).Text != card.Text, true)

				r.click(r.ana, card, button)
				r.drain(ref, card)
				same(r.rig, "messages: the request, the click and the last word", len(r.view(ref).Thread.Messages), 3)
			})
		})
	}
}

func TestASlowFormIsNotAcknowledgedAndCountsOnce(t *testing.T) {
	t.Parallel()
	for name, files := range map[string][]sim.File{"words": nil, "a file": {{Name: "list.txt", Data: []byte("milk")}}} {
		t.Run(name, func(t *testing.T) {
			withASlowStore(t, func(r *slowRig) {
				ref := r.ask("intent: Shut the door")
				card := r.delivered(ref)
				form := r.openForm(card, "Answer")
				r.tooSlowly(func(ctx context.Context) (sim.Ack, error) {
					return r.chat.Submit(ctx, r.ana, form, "It is shut", files...)
				})
				r.submit(form, "It is shut", files...)
				r.drain(ref, card)
				same(r.rig, "status", r.status(ref), mess.Completed)
				same(r.rig, "answers", strings.Count(r.said(ref), "It is shut"), 1)
			})
		})
	}
}

func TestAFormThatIsChangedAndSentAgainLosesNoWords(t *testing.T) {
	withASlowStore(t, func(r *slowRig) {
		ref := r.ask("intent: Shut the door")
		card := r.delivered(ref)
		form := r.openForm(card, "Answer")
		r.tooSlowly(func(ctx context.Context) (sim.Ack, error) { return r.chat.Submit(ctx, r.ana, form, "It is shut") })
		r.submit(form, "It is shut, but the lock is broken")
		r.drain(ref, card)
		same(r.rig, "the change is heard", strings.Contains(r.said(ref), "the lock is broken"), true)
	})
}

func TestANewReplyWaitsThroughAnOutageOfHistory(t *testing.T) {
	inEachChat(t, func(r *rig) {
		ref := r.start().ask("intent: Shut the door")
		card := r.delivered(ref)
		r.stop()
		r.chat.Reply(r.ana, card, "first")
		r.chat.Inject(sim.Fault{Call: sim.ReadBack, Effect: sim.Unavailable, Times: 15})
		r.start().chat.Reply(r.ana, card, "second")
		r.pass("both are heard", func() bool { return len(r.view(ref).Thread.Messages) == 3 })
		same(r, "their order", strings.TrimSpace(r.said(ref)), "first\nsecond")
	})
}
