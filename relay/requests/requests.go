// Package requests is the service that makes, reads, answers and waits for requests.
//
// A ref may also be given without its slug, or as a message's ref, the caller's own id
// for the request, or "last". The tags on inputs are explained in package ops.
package requests

import "messrelay/relay/internal/call"

// Service has the operations on requests, for one call.
type Service struct{ *call.Call }
