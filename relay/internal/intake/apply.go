package intake

import (
	"context"
	"slices"
	"strings"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/action"
	"messrelay/relay/internal/journal"
	"messrelay/relay/internal/planner"
	"messrelay/store"
	"messrelay/templates"
)

func (d *destination) input(e *event) action.Input {
	who := d.at.Principal(e.who())
	accounts := who.Accounts(d.planner.Routing())
	// Someone from another organisation may have an account here too.
	if here := auth.ChatAccount(d.at.Config.Connection, e.User); !e.Outsider && !slices.Contains(accounts, here) {
		accounts = append(accounts, here)
	}
	return action.Input{
		Choice:   channels.Choice{Action: e.Action, Arg: e.Arg},
		Who:      who.Actor,
		Accounts: accounts,
		Role:     who.Role,
		Door:     who.Door,
		At:       e.Sent,
		Text:     e.Text, Parts: e.Parts, Submitted: e.Submitted, Edited: e.Edited,
		Location:   e.Location.Value(),
		Completion: d.at.Config.CompleteOnReply,
		Words:      d.at.Templates,
		Salvage:    true,
	}
}

// outcome is what a person is told of their action.
type outcome struct {
	notice string
	// onlyConfirms is set if the changed card says as much as the notice.
	onlyConfirms bool
	refused      mess.Code
}

// apply commits an event, what it does to the thread, and its acknowledgement.
func (d *destination) apply(ctx context.Context, e *event, allowed bool, got downloads) error {
	waited := e.answer != nil && e.claimed.CompareAndSwap(false, true)
	var settle []string
	if e.stored {
		settle = []string{d.arrivalID(e)}
	}
	now, outOfTurn := d.planner.Now(), d.isBehind(e.Ref)
	var told outcome
	write := store.Write{
		Refs: []mess.Ref{e.Ref},
		Decide: func(s store.Snapshot) (store.Change, error) {
			change := store.Change{Settle: settle}
			told = outcome{}
			r, exists := s.Records[e.Ref]
			if delivery, _ := planner.DeliveryTo(r, d.at.Name); !exists || slices.Contains(delivery.Heard, e.ID) {
				return change, nil
			}
			if r = d.withHeard(r, e, outOfTurn); e.Thumb && !d.takesThumbs(r) {
				change.Put = []store.Record{r}
				return change, nil
			}
			r, told = d.decide(r, e, allowed, got, waited)
			change.Put, change.Result = []store.Record{r}, []byte(told.notice)
			if told.refused != "" {
				return change, nil
			}
			return d.planner.Journal.Add(change, d.entry(e, "")), nil
		},
	}
	if !e.isReply() {
		write.Key, write.KeyExpires = "click:"+d.arrivalID(e), now.Add(planner.KeyLife)
	}
	// The person has acted, whether or not the platform still waits for our answer.
	ctx = context.WithoutCancel(ctx)
	committed, err := d.planner.Store.Commit(ctx, d.planner.Name, write)
	if err == nil && committed.Repeated && e.stored {
		err = d.commit(ctx, store.Change{Settle: settle})
	}
	if told.refused != "" {
		d.planner.Journal.Note(d.planner.Name, d.entry(e, told.refused))
	}
	if waited {
		// A repeated click has only the notice that was stored with it.
		if told.notice = string(committed.Result); told.notice == "" {
			told = outcome{notice: d.noted(mess.Thread{}, e)}
		}
		e.answer <- told
	}
	return err
}

// withHeard notes an event on its delivery, so that no history brings it again.
func (d *destination) withHeard(r store.Record, e *event, outOfTurn bool) store.Record {
	delivery, ok := planner.DeliveryTo(r, d.at.Name)
	if !ok {
		return r
	}
	if e.isReply() {
		delivery.Heard = append(slices.Clip(delivery.Heard), e.ID)
	}
	if e.Also != "" && !slices.Contains(delivery.Heard, e.Also) {
		delivery.Heard = append(slices.Clip(delivery.Heard), e.Also)
	}
	delivery.Incomplete = delivery.Incomplete || outOfTurn
	return planner.WithDelivery(r, delivery)
}

func (d *destination) entry(e *event, refused mess.Code) journal.Entry {
	in := d.input(e)
	entry := journal.Entry{Actor: in.Who.ID, Role: in.Role, Door: in.Door, Action: action.Name(e.Action), Targets: []string{string(e.Ref)}, Refused: refused}
	if verdict, _ := action.Verdict(in); verdict != "" && d.at.ForApprovals() {
		entry.Action = string(verdict)
	}
	return entry
}

// noted is the answer to a click that is stored and not yet applied.
func (d *destination) noted(t mess.Thread, e *event) string {
	notice := templates.Noted
	if len(e.Files) > 0 {
		notice = templates.FilesOnTheWay
	}
	return d.at.Templates.Notice(notice, t, templates.Detail{})
}

// decide returns the record after an event, and what to tell the person. Unless
// their click waited for that, what they must know is queued as a note.
func (d *destination) decide(r store.Record, e *event, allowed bool, got downloads, waited bool) (store.Record, outcome) {
	now, words := d.planner.Now(), d.at.Templates
	// A reply counts from when it was sent, however late it reaches us.
	r = d.planner.Lapse(r, e.Sent, now)
	result := action.Result{Thread: r.Thread, Notice: templates.NotAllowed, Refused: mess.Forbidden}
	switch {
	case !allowed:
	case d.at.ForApprovals():
		r, result, _ = d.planner.Judge(r, d.input(e), now)
	case r.AwaitingApproval(): // Its card stands in a channel that is no longer the one for approvals.
	default:
		in := d.withEntries(d.input(e), r.Thread, e)
		in.Files = got.files
		// A missed reply comes as it stands now, and no edit may allow a prompt.
		in.Edited = in.Edited || r.Kind == store.Prompt && e.Also != ""
		for _, loss := range got.losses {
			in.Lost = append(in.Lost, loss.forAgent)
		}
		r, result = d.planner.Decide(r, in, d.at.Name)
	}
	if len(result.Thread.Messages) > len(r.Thread.Messages) {
		shownAt := ""
		if e.isReply() {
			shownAt = d.at.Name
			r = planner.WithSource(r, d.at.Name, e.ReplyID, result.Thread.Messages[len(result.Thread.Messages)-1])
		}
		r = d.planner.Advance(r, result.Thread, shownAt, now)
	}

	notice := words.Notice(result.Notice, r.Thread, result.Detail)
	var troubles []string
	if result.Refused != "" || result.Notice == templates.UnknownCommand || result.Notice == templates.NotCounted {
		troubles = append(troubles, notice)
	}
	for _, loss := range got.losses {
		troubles = append(troubles, words.Notice(loss.notice, r.Thread, loss.detail))
	}
	for _, part := range action.Unread(e.Parts) {
		troubles = append(troubles, words.Notice(templates.PartUnread, r.Thread, templates.Detail{Text: part}))
	}
	if e.isReply() && len(action.Unread(e.Parts)) > 0 && d.at.Place().FormsOnly {
		// Typing it again would fail in the same way.
		troubles = append(troubles, words.Notice(templates.Unreadable, r.Thread, templates.Detail{}))
	}
	if len(troubles) > 0 {
		notice = strings.Join(troubles, "\n")
	}
	told := outcome{notice: notice, onlyConfirms: len(troubles) == 0 && words.OnlyConfirms(result.Notice), refused: result.Refused}

	delivery, ok := planner.DeliveryTo(r, d.at.Name)
	if !ok {
		return r, told
	}
	var tasks []store.Task
	if e.isReply() {
		tasks = append(tasks, store.Task{React: string(reaction(result, len(troubles) > 0)), ReplyID: e.ReplyID, ReplyIn: e.ReplyIn})
	}
	if len(troubles) > 0 && !waited {
		tasks = append(tasks, store.Task{Notice: notice, For: e.User})
	}
	if result.Unfinished && e.isReply() && !delivery.Offered {
		delivery.Offered = true
		tasks = append(tasks, store.Task{Notice: words.Notice(templates.OfferDone, r.Thread, templates.Detail{}), OfferDone: true})
	}
	if len(tasks) > 0 {
		planner.Queue(&delivery, now, tasks...)
	}
	return planner.WithDelivery(r, delivery), told
}

func reaction(result action.Result, troubled bool) channels.Reaction {
	switch {
	case troubled:
		return channels.Troubled
	case result.Notice == templates.Completed:
		return channels.Completed
	}
	return channels.Received
}
