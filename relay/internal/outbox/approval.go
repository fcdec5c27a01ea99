package outbox

import (
	"slices"
	"strconv"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/planner"
	"messrelay/store"
	"messrelay/templates"
)

// awaitingApproval returns what to show of a message that an admin must judge: nothing if it has
// been judged, or if this is no longer the channel for approvals.
func (q *queue) awaitingApproval(t mess.Thread, number int) (text string, uploads []channels.Upload) {
	q.mu.Lock()
	waiting := q.jobs[t.Ref].record.Waiting()
	q.mu.Unlock()
	i := slices.IndexFunc(waiting, func(h store.HeldMessage) bool { return h.Number == number })
	if i < 0 || !q.to.ForApprovals() {
		return "", nil
	}
	m, files := planner.Shown(waiting[i])
	t.Attachments = slices.Concat(t.Attachments, files)
	words := q.to.Templates
	heading := words.Notice(templates.MessageHeld, t, templates.Detail{Text: strconv.Itoa(number)})
	return heading + "\n" + words.Update(t, m), q.uploads(t, m.Content())
}

// verdictButtons name the message, so that a click judges no other.
func (q *queue) verdictButtons(t mess.Thread, number int) []channels.Button {
	var buttons []channels.Button
	for _, verdict := range []channels.Action{channels.ActApprove, channels.ActRefuse} {
		buttons = append(buttons, q.to.Templates.Button(t, channels.Choice{Action: verdict, Arg: strconv.Itoa(number)}))
	}
	return q.platform.Limits().FitButtons(buttons)
}
