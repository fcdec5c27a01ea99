package relay

import "messrelay/relay/admin"

// Trial is admin.Trial.
type Trial = admin.Trial

// Explain is admin.Explain.
var Explain = admin.Explain
