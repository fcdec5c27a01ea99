package intake

import (
	"context"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/action"
	"messrelay/store"
	"messrelay/templates"
)

// clickTimeout is how long a stored click may wait to be applied before the person is
// told only that it was noted. It runs on the real clock, as the platform's three seconds do.
const clickTimeout = 1200 * time.Millisecond

func (d *destination) click(ctx context.Context, r store.Record, click channels.Click) (channels.Response, error) {
	deadline := time.Now().Add(clickTimeout)
	d.place(ctx, r, click.Card, click.On)
	e := fromClick(click, r.Thread.Ref, d.planner.Now())
	if !e.Submitted && !d.at.ForApprovals() && action.OpensForm(r.Thread, click.Choice) {
		return d.offerForm(ctx, r.Thread, e), nil
	}

	e.answer = make(chan outcome, 1)
	defer d.outbox.Reserve(d.at.Name, e.Ref)()
	if err := d.accept(ctx, e); err != nil {
		return channels.Response{}, err
	}
	result := d.outcomeBy(deadline, r.Thread, e)
	if result.onlyConfirms && d.outbox.AnswerClick(d.at.Name, e.Ref, click, deadline) {
		return channels.Response{OnCard: true}, nil
	}
	return d.wayOn(channels.Response{Notice: result.notice}, r.Thread, e), nil
}

// outcomeBy returns what a stored click did or, at the deadline, that it was noted.
func (d *destination) outcomeBy(deadline time.Time, t mess.Thread, e *event) outcome {
	select {
	case result := <-e.answer:
		return result
	case <-time.After(time.Until(deadline)):
	}
	if !e.claimed.CompareAndSwap(false, true) {
		return <-e.answer
	}
	return outcome{notice: d.noted(t, e)}
}

// offerForm spares a person the typing if their form is sure to be refused. Otherwise
// it opens, since what they send is judged again.
func (d *destination) offerForm(ctx context.Context, t mess.Thread, e *event) channels.Response {
	in, words := d.input(e), d.at.Templates
	notice, refused := action.Refusal(t, in)
	if allowed, err := d.allowsNow(ctx, e.who()); err == nil && !allowed {
		notice, refused = templates.NotAllowed, mess.Forbidden
	}
	if refused != "" {
		d.planner.Journal.Note(d.planner.Name, d.entry(e, refused))
		return channels.Response{Notice: words.Notice(notice, t, templates.Detail{})}
	}
	dialog, _ := d.dialog(t, in.Choice)
	return channels.Response{Form: &dialog}
}
