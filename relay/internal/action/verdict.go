package action

import (
	"strings"

	"messrelay/channels"
)

// IsVerdict reports whether an action is an admin's on a held request.
func IsVerdict(a channels.Action) bool { return a == channels.ActApprove || a == channels.ActRefuse }

// Verdict reads an input as approve, refuse or withdraw, clicked or typed, with its reason.
// For anything else it returns no action.
func Verdict(in Input) (verdict channels.Action, reason string) {
	verdict, reason = in.Action, strings.TrimSpace(in.Text)
	own, _ := splitQuotes(reason)
	if match := commandPattern.FindStringSubmatch(own); verdict == channels.ActReply && !in.Edited && match != nil {
		verdict, reason = channels.Action(strings.ToLower(match[2])), strings.TrimSpace(match[3])
	}
	if !IsVerdict(verdict) && verdict != channels.ActWithdraw {
		return "", ""
	}
	return verdict, reason
}

// Name is an action's in the journal, which takes no name that a caller made up.
func Name(a channels.Action) string {
	if Known(a) || IsVerdict(a) {
		return string(a)
	}
	return "unknown"
}
