package terminal

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"messrelay/internal/sleep"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// Watcher follows one request for its asker, and tells what happens to it.
type Watcher struct {
	Exchange ops.Conn
	Screen   *Screen
	// Keyboard is nil where nobody could answer a question.
	Keyboard *Keyboard
	// Send sends the asker's answer or go-ahead. It is needed only with a Keyboard.
	Send func(context.Context, mess.Item) (requests.View, error)

	// View is the request as last seen.
	View requests.View
	told map[string]bool
}

const (
	// A wait ends on a new message only, so a card on its way and a question that
	// is settled elsewhere have to be looked for.
	cardPoll     = 100 * time.Millisecond
	questionPoll = time.Second
	// cardTimeout is how long to poll for the first card.
	cardTimeout = 3 * time.Second
	slowPoll    = 5 * time.Second
)

// Settled reports whether there is nothing more to wait for.
func Settled(t mess.Thread) bool {
	return t.Status.Final() && !t.AwaitsReply() && (!t.IsNote() || len(t.Answers()) > 0)
}

// Watch returns once the request is settled, a question needs an answer that it
// cannot get, or ctx ends. If it has to wait, it prints the line waiting.
func (w *Watcher) Watch(ctx context.Context, waiting string) error {
	if err := w.AwaitCards(ctx); err != nil {
		return err
	}
	if t := w.View.Thread; !Settled(t) && !t.Status.NeedsAgent() {
		w.Screen.Line(Dim.Of(waiting))
	}
	for {
		var err error
		switch t := w.View.Thread; {
		case Settled(t), t.Status.NeedsAgent() && w.Keyboard == nil:
			return nil
		case t.Status.NeedsAgent():
			err = w.answerQuestion(ctx)
		case w.cardIs(store.Queued, store.Waiting, store.Retry):
			err = w.await(ctx, slowPoll)
		default:
			err = w.await(ctx, relay.MaxWait)
		}
		if err != nil {
			return err
		}
	}
}

// AwaitCards tells what is known, after giving the cards a moment to be posted.
func (w *Watcher) AwaitCards(ctx context.Context) error {
	w.tell()
	for range cardTimeout / cardPoll {
		if t := w.View.Thread; t.Status != mess.Pending || len(w.View.Problems) > 0 || !w.cardIs(store.Queued) {
			break
		}
		if err := w.await(ctx, cardPoll); err != nil {
			return err
		}
	}
	return nil
}

func (w *Watcher) cardIs(states ...store.DeliveryState) bool {
	return slices.ContainsFunc(w.View.Deliveries, func(d requests.Delivery) bool { return d.URL+d.Reason == "" && slices.Contains(states, d.State) })
}

func (w *Watcher) await(ctx context.Context, timeout time.Duration) error {
	ref := w.View.Thread.Ref
	waited, err := ops.Wait.Call(ctx, w.Exchange, requests.Wait{Ref: string(ref), Seen: map[mess.Ref]int{ref: w.View.Revision}, Timeout: timeout})
	if len(waited.Threads) > 0 {
		w.View = waited.Threads[0]
		w.tell()
	}
	return err
}

// tell prints what it has not printed before. It leaves out the final answer, which the command prints.
func (w *Watcher) tell() {
	t := w.View.Thread
	for _, d := range w.View.Deliveries {
		if d.URL != "" && !Settled(t) && w.isNew("card "+d.Destination) {
			w.Screen.Line(Plain.Of("Card in "+d.Destination+": "), Link.Of(d.URL))
		}
		if d.Reason != "" && w.isNew("held "+d.Destination) {
			w.Screen.Linef("Not sent to %s: %s.", d.Destination, whyDelayed(d))
		}
	}
	if w.View.Unmatched != "" && w.isNew("unmatched") {
		w.Screen.Linef("%s", w.View.Unmatched)
	}
	if w.View.Withheld != "" && w.isNew(w.View.Withheld) {
		w.Screen.Linef("Nobody sees it %s.", w.View.Withheld)
	}
	for _, problem := range w.View.Problems {
		if w.isNew(problem) {
			w.Screen.Warnings(problem)
		}
	}
	var result []mess.Message
	if t.Status.Succeeded() && t.Values().IsZero() && t.Request().Approvals == 0 {
		result = answer(t)
	}
	for _, m := range t.Messages {
		if !isTurn(m) || !w.isNew(m.Identity()) {
			continue
		}
		shown := describeMessage(m)
		if slices.ContainsFunc(result, func(part mess.Message) bool { return isSame(part, m) }) {
			shown.Text, shown.Files = "", nil
		}
		w.Screen.message(Span{}, shown)
	}
}

func (w *Watcher) isNew(news string) bool {
	if w.told == nil {
		w.told = map[string]bool{}
	}
	isNew := !w.told[news]
	w.told[news] = true
	return isNew
}

// answerQuestion returns once the user has typed a line, or the thread has moved on.
func (w *Watcher) answerQuestion(ctx context.Context) error {
	goAhead, prompt := w.View.Thread.Status == mess.NeedsConfirmation, "Your answer:"
	if goAhead {
		prompt = "Go ahead? No cancels the request. [yes/no]"
	}
	typing, stop := context.WithCancel(ctx)
	defer stop()
	go stopOnChange(typing, stop, w.Exchange, w.View)

	line, err := w.Keyboard.Ask(typing, prompt)
	yes, understood := YesOrNo(line)
	switch {
	case errors.Is(err, io.EOF):
		w.Keyboard = nil
		return nil
	case err != nil && typing.Err() == nil:
		return err
	case err != nil:
		return w.await(ctx, 0)
	case line == "" || goAhead && !understood:
		return nil
	case goAhead:
		_, err = w.Send(ctx, GoAhead(yes, ""))
	default:
		_, err = w.Send(ctx, Answer(line))
	}
	if mess.CodeOf(err) != "" {
		w.Screen.Warnings(err.Error())
	} else if err != nil {
		return err
	}
	return w.await(ctx, 0)
}

func stopOnChange(ctx context.Context, stop func(), exchange ops.Conn, seen requests.View) {
	defer stop()
	for sleep.For(ctx, questionPoll) == nil {
		if now, err := ops.Get.Call(ctx, exchange, requests.Lookup{Ref: string(seen.Thread.Ref)}); err == nil && now.Revision != seen.Revision {
			return
		}
	}
}

// YesOrNo reads a typed yes or no.
func YesOrNo(line string) (yes, understood bool) {
	switch strings.ToLower(line) {
	case "y", "yes":
		return true, true
	case "n", "no":
		return false, true
	}
	return false, false
}

// Answer is the asker's answer to a question, or else a follow-up.
func Answer(text string) mess.Item {
	return mess.Item{Kind: mess.AnswerKind, Body: mess.Map().WithText("value", text)}
}

// GoAhead gives or refuses a go-ahead. The text may be empty.
func GoAhead(given bool, text string) mess.Item {
	return mess.Item{Kind: mess.ReplyKind, Body: mess.Map().With("confirm", mess.Bool(given)).WithText("text", text)}
}
