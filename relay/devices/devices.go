// Package devices is the service with which a signed-in browser turns its notifications on
// and off.
package devices

import (
	"context"

	"messrelay/channels"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/call"
)

// Service has the operations on devices, for one call.
type Service struct{ *call.Call }

// PushKey returns the public key that a browser subscribes with.
func (s Service) PushKey(ctx context.Context, _ struct{}) (string, error) {
	key, err := s.Auth.PushKey(ctx, s.Name)
	return key.Public, err
}

// Subscribing is a browser's sign-in with its subscription. The zero one turns notifications off.
type Subscribing struct {
	Session auth.Pass
	To      channels.Subscription
}

// Subscribe makes the browser one of its person's destinations.
func (s Service) Subscribe(ctx context.Context, in Subscribing) (none struct{}, err error) {
	if in.To != (channels.Subscription{}) {
		if _, err := s.OpenDevice(channels.Device{Subscription: in.To, Allowed: s.Config.AllowPrivateWebhooks}); err != nil {
			return none, mess.Refuse(mess.Invalid, "%v", err)
		}
	}
	if err := s.Auth.Subscribe(ctx, in.Session, in.To); err != nil {
		return none, err
	}
	return none, s.SettingsChanged(ctx)
}
