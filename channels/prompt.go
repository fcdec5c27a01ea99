package channels

// The actions on a coding agent's prompt.
const (
	ActAllow Action = "allow"
	// ActAllowRule also takes the rule that the host offers for the rest of the conversation.
	ActAllowRule Action = "allow_rule"
	ActDeny      Action = "deny"
)
