package outbox

import (
	"slices"
	"strconv"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/internal/ledger"
	"messrelay/store"
	"messrelay/templates"
)

// heldMessage returns what to show of a message that waits for approval: nothing if it has
// been judged, or if this is no longer the channel for approvals.
func (l *lane) heldMessage(t mess.Thread, number int) (text string, uploads []channels.Upload) {
	l.mu.Lock()
	waiting := l.jobs[t.Ref].record.Waiting()
	l.mu.Unlock()
	i := slices.IndexFunc(waiting, func(h store.HeldMessage) bool { return h.Number == number })
	if i < 0 || !l.to.ForApprovals() {
		return "", nil
	}
	m, files := ledger.Shown(waiting[i])
	t.Attachments = slices.Concat(t.Attachments, files)
	words := l.to.Templates
	heading := words.Notice(templates.MessageHeld, t, templates.Detail{Text: strconv.Itoa(number)})
	return heading + "\n" + words.Update(t, m), l.uploads(t, m.Content())
}

// verdictButtons name the message, so that a click judges no other.
func (l *lane) verdictButtons(t mess.Thread, number int) []channels.Button {
	var buttons []channels.Button
	for _, verdict := range []channels.Action{channels.ActApprove, channels.ActRefuse} {
		buttons = append(buttons, l.to.Templates.Button(t, channels.Choice{Action: verdict, Arg: strconv.Itoa(number)}))
	}
	return l.platform.Limits().FitButtons(buttons)
}
