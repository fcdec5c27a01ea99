package channels

import (
	"context"
	"net/netip"

	"messrelay/internal/secret"
)

// Subscription is what a browser hands out for Web Push. All of it is secret. The keys
// are in base64url.
type Subscription struct {
	Endpoint string `json:"endpoint"`
	P256dh   string `json:"p256dh"`
	Auth     string `json:"auth"`
}

// PushKey is the VAPID key that a Subscription was made for, in base64url.
type PushKey struct {
	Public  string
	Private secret.Text
}

// Device is a browser that takes cards as notifications. It is sent a card's Title and
// Body, and a card of ToneClosed replaces the last one without a sound.
type Device struct {
	Subscription
	Key PushKey
	// PublicURL, which may be empty, tells the push service who is sending.
	PublicURL string
	// Allowed are the private addresses that the endpoint may lead to.
	Allowed []netip.Prefix
	// Check is called before each push, and an error stops it.
	Check func(context.Context) error
	// Gone is called when the push service says that the subscription has ended.
	Gone func(context.Context) error
}
