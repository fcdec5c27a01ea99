package mess

import "slices"

// Result is what a request's form or approvals have come to.
type Result struct {
	// Values are given only once the request has succeeded.
	Values          Value `json:"values,omitzero"`
	ApprovalsNeeded int   `json:"approvals_needed,omitempty"`
	// ApprovedBy holds the approvals that count, in the Tally's Round.
	ApprovedBy []Approval `json:"approved_by,omitempty"`
	Round      int        `json:"round,omitempty"`
}

// Result is zero for a request without a form or approvals.
func (t Thread) Result() (r Result) {
	if t.Status.Succeeded() {
		r.Values = t.Values()
	}
	if tally := t.Tally(); tally.Needed > 0 {
		r.ApprovalsNeeded, r.Round = tally.Needed, tally.Round
		for _, a := range tally.Counted {
			r.ApprovedBy = append(r.ApprovedBy, Approval{By: a.By, At: a.At})
		}
	}
	return r
}

// Remarks returns what a message says beside its values for the request's form.
func (t Thread) Remarks(m Message) []Entry {
	return slices.DeleteFunc(m.Content(), func(e Entry) bool { return e.Kind == ValuesEntry && len(t.Request().Form) > 0 })
}
