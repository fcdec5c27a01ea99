package requests

import (
	"slices"

	"messrelay/mess"
)

// News returns the last message after a revision that is worth a new turn of the agent's:
// an answer, an ending or a question, but no claim.
func (v View) News(seen int) (mess.Message, bool) {
	t := v.Thread
	for _, m := range slices.Backward(t.Messages[len(t.Messages)-min(max(v.Revision-seen, 0), len(t.Messages)):]) {
		if m.From.ID != t.Requestor && (m.Has(mess.ResponseKind) || m.Status().Final() || m.Status().NeedsAgent()) {
			return m, true
		}
	}
	return mess.Message{}, false
}
