package channels

import "context"

// PerServer is a Connection that may have a token for each server. A tenant that signed
// up makes its calls through its own server's Platform, and hears only events whose
// Origin names that server: two servers can share a channel.
type PerServer interface {
	// In makes no network call. What it returns works on any replica, and is not Run.
	In(server string) Platform
}

// Vault keeps what a connection learns and must not show, encrypted in the store.
// All replicas see the same.
type Vault interface {
	// Get returns nil if there is no value.
	Get(ctx context.Context, key string) ([]byte, error)
	// Update replaces a value as if no other write ran in between. change may run more
	// than once, and its error is returned and stores nothing.
	Update(ctx context.Context, key string, change func(old []byte) ([]byte, error)) error
}
