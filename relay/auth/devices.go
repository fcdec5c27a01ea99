package auth

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/vault"
	"messrelay/store"
)

// Device is a browser's subscription to Web Push. It is stored in that browser's Pass, so
// that it ends with the sign-in.
type Device struct {
	// Subscription is stored as Sealed.
	channels.Subscription `json:"-"`
	Sealed                string    `json:"sealed"`
	Since                 time.Time `json:"since"`
	// Gone is set once the push service has ended it, which the browser may not know.
	Gone bool `json:"gone,omitempty"`
}

// openDevice fills in a stored pass's Subscription. One whose key has been given up counts as none.
func (s *Service) openDevice(ctx context.Context, p *Pass) error {
	text, err := s.Vault.OpenText(ctx, p.Tenant, p.Device.Sealed)
	if err != nil && !errors.Is(err, vault.ErrOtherKey) {
		return err
	}
	if text == "" || json.Unmarshal([]byte(text), &p.Device.Subscription) != nil {
		p.Device = Device{}
	}
	return nil
}

// DeviceName names the destination that a pass's Device is.
func (p Pass) DeviceName() string {
	return config.DeviceName(p.Actor.ID, Digest(p.Device.Endpoint)[:8])
}

// Devices returns the sessions that take notifications.
func (s *Service) Devices(ctx context.Context, tenant store.Tenant) ([]Pass, error) {
	return s.devices(ctx, tenant, sessionPass)
}

// HasDevice reports whether one of those is still signed in, with the same subscription.
func (s *Service) HasDevice(ctx context.Context, session Pass) (bool, error) {
	found, err := s.devices(ctx, session.Tenant, session.key)
	if err != nil || len(found) == 0 || found[0].Device.Subscription != session.Device.Subscription {
		return false, err
	}
	if session.Token == "" {
		return true, nil
	}
	switch standing, err := s.confirm(ctx, session.Tenant, session.Token); {
	case mess.CodeOf(err) == mess.Unauthenticated:
		return false, nil
	case errors.Is(err, ErrNoChannel), standing.Partial:
		return false, s.Subscribe(ctx, session, channels.Subscription{})
	default:
		return err == nil, err
	}
}

// errSomeChannels is for a Member, as a device hears of the requests of every default channel.
var errSomeChannels = mess.Refuse(mess.Forbidden, "Notifications here are for those who can act in every channel. Your chat app notifies you of the ones that you are in.")

func (s *Service) devices(ctx context.Context, tenant store.Tenant, prefix string) ([]Pass, error) {
	live, _, err := s.passes(ctx, tenant, prefix)
	live = slices.DeleteFunc(live, func(p Pass) bool { return p.Device.Endpoint == "" || p.Device.Gone })
	if err != nil || len(live) == 0 {
		return nil, err
	}
	tokens, err := s.readTokens(ctx, tenant, "")
	slices.SortFunc(live, func(a, b Pass) int { return strings.Compare(a.key, b.key) })
	return slices.DeleteFunc(live, func(p Pass) bool {
		return p.Token != "" && !slices.ContainsFunc(tokens, func(t storedToken) bool { return t.ID == p.Token && t.Valid(s.Clock.Now()) })
	}), err
}

// Subscribe gives a session its subscription, or with the zero one takes that away. An
// earlier sign-in of the same browser loses it.
func (s *Service) Subscribe(ctx context.Context, session Pass, to channels.Subscription) error {
	if session.standing != nil && session.standing.Partial && to.Endpoint != "" {
		return errSomeChannels
	}
	earlier, err := s.Devices(ctx, session.Tenant)
	if err != nil {
		return err
	}
	action, device := "push.off", Device{}
	if to.Endpoint != "" {
		text, _ := json.Marshal(to) // They are strings.
		action, device.Since = "push.on", s.Clock.Now().UTC().Truncate(time.Millisecond)
		if device.Sealed, err = s.Vault.SealText(ctx, session.Tenant, string(text)); err != nil {
			return err
		}
	}
	keys := []string{session.key}
	for _, p := range earlier {
		if p.Device.Endpoint == to.Endpoint {
			keys = append(keys, p.key)
		}
	}
	w := changing(keys, func(key string, stored *Pass) {
		stored.Device = Device{}
		if key == session.key {
			stored.Device = device
		}
	})
	_, err = s.Store.Commit(ctx, session.Tenant, s.Journalled(session.Principal(), action, w))
	return err
}

// MarkGone records that the push service has ended a session's subscription.
func (s *Service) MarkGone(ctx context.Context, session Pass) error {
	_, err := s.Store.Commit(ctx, session.Tenant, changing([]string{session.key}, func(_ string, stored *Pass) {
		if stored.Device.Sealed == session.Device.Sealed {
			stored.Device.Gone = true
		}
	}))
	return err
}

// ErrDeviceGone refuses a subscription that its push service has ended.
var ErrDeviceGone = mess.Refuse(mess.NotFound, "The push service has ended this device's notifications. Turn them on again.")
