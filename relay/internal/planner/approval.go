package planner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/action"
	"messrelay/relay/internal/routing"
	"messrelay/store"
	"messrelay/templates"
)

// Screen holds a new request back if the tenant wants an admin to approve it.
func (l *Planner) Screen(r store.Record, askedAs mess.Role) store.Record {
	for _, hold := range l.Config.Approval.Hold {
		if askedAs != mess.AdminRole && routing.Matches(hold, r.Thread) {
			r.Approval.Required = true
		}
	}
	return r
}

// NeedsApproval reports whether what a sender adds to a thread must wait for an admin.
func (l *Planner) NeedsApproval(r store.Record, from mess.Actor, role mess.Role) bool {
	own := from.ID == r.Thread.Requestor
	if role == mess.AdminRole || role == mess.ExecutorRole && !own {
		return false
	}
	asked := store.Record{Thread: r.Thread}
	asked.Thread.Requestor = from.ID
	return r.AwaitingApproval() || l.Screen(asked, role).AwaitingApproval()
}

// MayTell refuses a sender whose requests need approval, since a note or a prompt cannot wait for it.
func (l *Planner) MayTell(from mess.Actor, role mess.Role) error {
	if l.Screen(NewNote(store.Note, from, "", l.Now(), mess.NoteBody{}), role).AwaitingApproval() {
		return mess.Refuse(mess.Forbidden, "what you send to people needs an admin's approval, which only a request can wait for; nothing was posted, so make one")
	}
	return nil
}

// askAdmins gives a held request its one card, in the channel for approvals.
func (l *Planner) askAdmins(r store.Record, now time.Time) store.Record {
	channel := l.Config.Approval.Channel
	if _, asked := DeliveryTo(r, channel); asked || channel == "" {
		return r
	}
	return WithDelivery(r, store.Delivery{Destination: channel, Key: newKey(), State: store.Queued, Queued: now})
}

// notifyAdmins gives a held request a notification on each admin's device.
func (l *Planner) notifyAdmins(r store.Record, now time.Time) store.Record {
	for _, stop := range routing.ForApproval(l.Routing(), r, now) {
		switch _, told := DeliveryTo(r, stop.Destination); {
		case told:
		case stop.At.After(now):
			wake(&r, stop.At)
		default:
			r = WithDelivery(r, store.Delivery{Destination: stop.Destination, Key: newKey(), State: store.Queued, Queued: now, ForAdmin: true})
		}
	}
	return r
}

// Judge applies an admin's action to a request or a message that was held for approval,
// and reports whether that changed it. Any action but approve, withdraw and refuse is refused.
func (l *Planner) Judge(r store.Record, in action.Input, now time.Time) (_ store.Record, _ action.Result, changed bool) {
	verdict, reason := action.Verdict(in)
	result := action.Result{Thread: r.Thread, Refused: mess.AlreadyFinal}
	if number, rest, named := messageNamed(r, in.Arg, reason); named && verdict != "" {
		return l.judgeMessage(r, number, verdict, in, rest, now)
	}
	switch waiting := r.Waiting(); {
	case !r.AwaitingApproval() && len(waiting) > 0:
		// Only its number says that this is the message that the admin has read.
		result.Notice, result.Detail.Text, result.Refused = templates.WhichMessage, strconv.Itoa(waiting[0].Number), mess.Ambiguous
	case !r.Approval.Required:
		result.Notice, result.Refused = templates.NoApprovalNeeded, mess.Invalid
	case !r.AwaitingApproval():
		result.Notice, result.Detail.Text = templates.Approved, r.Approval.By.String()
		if verdict == channels.ActApprove {
			result.Refused = ""
		}
	case r.Thread.Status.Final():
		result.Notice = templates.AlreadyFinal
	case verdict == channels.ActApprove, verdict == channels.ActWithdraw:
		if r.AdminApprovals, result = l.count(r.Thread, r.AdminApprovals, verdict, in); result.Refused != "" {
			break
		}
		if result.Notice == templates.Approved {
			r.Approval.By = in.Who
		} else {
			r.Revision++
		}
		r.Deliveries = slices.Clone(r.Deliveries)
		for i := range r.Deliveries {
			Queue(&r.Deliveries[i], now)
		}
		return l.Schedule(r, now), result, true
	case verdict == channels.ActRefuse:
		m := mess.Message{From: in.Who, Received: in.At, Channel: in.Door, Re: string(r.Thread.Ref), Items: []mess.Item{mess.StatusItem(mess.Declined, reason)}}
		if !r.Thread.Request().Permits(in.Who) {
			m.From = mess.Exchange // The refusal is the tenant's, whoever the request was for.
		}
		if next, err := mess.Apply(r.Thread, m, mess.AdminRole); err == nil {
			return l.Advance(r, next, "", now), action.Result{Thread: next, Notice: templates.Refused}, true
		}
		result.Notice = templates.AlreadyFinal
	default:
		result.Notice, result.Refused = templates.NeedsApproval, mess.Forbidden
	}
	return r, result, false
}

// count adds or withdraws an admin's approval. The notice is Approved once there are enough.
func (l *Planner) count(t mess.Thread, given []mess.Approval, verdict channels.Action, in action.Input) ([]mess.Approval, action.Result) {
	own := mess.Approval{By: in.Who, At: in.At, Accounts: in.Accounts}
	switch {
	case verdict == channels.ActWithdraw && !slices.ContainsFunc(given, own.SamePerson):
		return given, action.Result{Thread: t, Notice: templates.NothingToWithdraw, Refused: mess.NotClaimed}
	case verdict == channels.ActWithdraw:
		return own.Cast(mess.Withdrawn, given), action.Result{Thread: t, Notice: templates.Withdrew}
	}
	given = own.Cast(mess.Approved, given)
	counted := mess.Count(given)
	result := action.Result{Thread: t, Notice: templates.Approved, Detail: templates.Detail{Text: mess.Approvers(counted)}}
	if len(counted) < l.Config.Approval.Approvals {
		result.Notice = templates.ApprovedSoFar
	}
	return given, result
}

// messageNamed finds the number of a held message in a button's argument, or at the start
// of what was typed after the verdict.
func messageNamed(r store.Record, arg, typed string) (number int, reason string, named bool) {
	first, rest, _ := strings.Cut(typed, " ")
	if arg != "" {
		rest = typed
	}
	number, err := strconv.Atoi(strings.Trim(cmp.Or(arg, first), "#.:,"))
	return number, strings.TrimSpace(rest), err == nil && (arg != "" || len(r.HeldMessages) > 0)
}

func (l *Planner) judgeMessage(r store.Record, number int, verdict channels.Action, in action.Input, reason string, now time.Time) (_ store.Record, _ action.Result, changed bool) {
	numbered := func(h store.HeldMessage) bool { return h.Number == number }
	result := action.Result{Thread: r.Thread, Notice: templates.MessageGone, Detail: templates.Detail{Text: strconv.Itoa(number)}}
	if !slices.ContainsFunc(r.Waiting(), numbered) {
		result.Refused = mess.AlreadyFinal
		return r, result, false
	}
	i := slices.IndexFunc(r.HeldMessages, numbered)
	held := r.HeldMessages[i]
	judged := store.HeldMessage{Number: number, State: store.HeldOutdated, Message: mess.Message{From: held.Message.From}, By: in.Who}
	given, counted := l.count(r.Thread, held.Given, verdict, in)
	if verdict == channels.ActRefuse {
		judged.State, judged.Reason, result.Notice = store.HeldRefused, reason, templates.MessageRefused
	} else if counted.Notice != templates.Approved {
		judged, result = held, counted
		judged.Given = given
	} else if released, fits := l.release(r, held, now); fits {
		r, judged.State = released, store.HeldApproved
		result = action.Result{Thread: r.Thread, Notice: templates.Approved, Detail: counted.Detail}
	}
	r.HeldMessages = slices.Clone(r.HeldMessages)
	r.HeldMessages[i] = judged
	r.Revision++
	return r, result, true
}
