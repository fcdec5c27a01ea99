package console

import (
	"cmp"
	"net/http"

	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

const trialTitle = "Who would be asked?"

type trialPage struct {
	Form form
	admin.Explanation
}

func (v visit) showTrial() error {
	f := formOf(
		field{Key: "priority", Label: "Priority", Kind: oneOf, Half: true, Options: []option{{"background", "Background"}, {"", "Normal"}, {"elevated", "Elevated"}, {"urgent", "Urgent"}}},
		field{Key: "agent", Label: "From the agent", Half: true},
		field{Key: "requires", Label: "Requiring", Example: "camera, ladder"},
		field{Key: "at", Label: "Sent at", Kind: dateTime, Hint: "Empty means now."},
	).filled(v.URL.Query())
	explanation, err := v.try()
	if err != nil {
		status, f := v.refused(f, err)
		return v.renderAs(trialTitle, status, "trial", trialPage{Form: f})
	}
	return v.renderAs(trialTitle, http.StatusOK, "trial", trialPage{f, explanation})
}

func (v visit) try() (e admin.Explanation, err error) {
	trial := admin.Trial{Agent: v.typed("agent"), Requires: commas(v.typed("requires"))}
	if trial.Priority, err = mess.ParsePriority(cmp.Or(v.typed("priority"), string(mess.Normal))); err != nil {
		return e, err
	}
	if at := v.typed("at"); at != "" {
		if trial.At, err = mess.ParseTime(at, v.relay.Zone()); err != nil {
			return e, mess.Refuse(mess.Invalid, "Sent at must be a date and a time, like 2026-03-29T01:30.")
		}
	}
	return ops.Explain.Call(v.Context(), v.relay, trial)
}
