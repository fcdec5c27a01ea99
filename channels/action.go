package channels

import "strings"

// Choice is an action, with what it is about, such as an option or a form's step.
// Arg has at most 20 bytes, and no colon.
type Choice struct {
	Action Action
	Arg    string
}

// Action is something that a person can do to a request.
type Action string

// The actions. The relay decides what each means.
const (
	ActClaim    Action = "claim"
	ActDone     Action = "done"
	ActAnswer   Action = "answer"
	ActAsk      Action = "ask"
	ActDecline  Action = "decline"
	ActRelease  Action = "release"
	ActFail     Action = "failed"
	ActOption   Action = "option"
	ActYes      Action = "yes"
	ActNo       Action = "no"
	ActGoAhead  Action = "goahead"
	ActProgress Action = "progress"
	ActHold     Action = "hold"
	ActETA      Action = "eta"
	ActReply    Action = "reply"
	ActApprove  Action = "approve"
	ActRefuse   Action = "refuse"
	ActReject   Action = "reject"
	ActWithdraw Action = "withdraw"
	ActFill     Action = "fill"
)

// The actions on a coding agent's prompt.
const (
	ActAllow Action = "allow"
	// ActAllowRule also takes the rule that the host offers for the rest of the conversation.
	ActAllowRule Action = "allow_rule"
	ActDeny      Action = "deny"
)

const controlPrefix = "mess:"

// ControlID names a button, menu entry or form on the wire, in under 64 bytes.
func ControlID(card string, c Choice) string {
	return controlPrefix + card + ":" + string(c.Action) + ":" + c.Arg
}

// ParseControlID undoes ControlID.
func ParseControlID(id string) (card string, c Choice, ok bool) {
	rest, ours := strings.CutPrefix(id, controlPrefix)
	parts := strings.Split(rest, ":")
	if !ours || len(parts) != 3 {
		return "", Choice{}, false
	}
	return parts[0], Choice{Action(parts[1]), parts[2]}, true
}
