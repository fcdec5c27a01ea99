// Package mess is the MESS protocol: messages, threads, the rules by which a
// message changes a thread, and the files that threads are kept in. It does no
// I/O and reads no clock.
//
// A message is a list of items whose bodies are Values, so that fields which
// we do not know survive exactly as they were written. Request is the typed form of
// a request, parsed once when its thread is opened or loaded.
//
// submission.go reads what a client sends, and tidy*.go puts that in its proper
// form. apply.go and rules.go say what it does to a thread, within limits.go.
// terms.go and approval.go say who decides, and form*.go what they fill in. The
// file_*.go files read and write thread files, and merge.go joins two copies of a
// thread.
package mess
