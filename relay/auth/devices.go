package auth

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/secret"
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
	tokens, err := s.stored(ctx, tenant, "")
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
	earlier = slices.DeleteFunc(earlier, func(p Pass) bool { return p.Device.Endpoint != to.Endpoint })
	w := changingDevices(append(earlier, session), func(key string, d *Device) {
		if *d = (Device{}); key == session.key {
			*d = device
		}
	})
	_, err = s.Store.Commit(ctx, session.Tenant, s.Journalled(session.Principal(), action, w))
	return err
}

// MarkGone records that the push service has ended a session's subscription.
func (s *Service) MarkGone(ctx context.Context, session Pass) error {
	_, err := s.Store.Commit(ctx, session.Tenant, changingDevices([]Pass{session}, func(_ string, d *Device) {
		d.Gone = d.Gone || d.Sealed == session.Device.Sealed
	}))
	return err
}

// changingDevices makes the write that changes the devices of those sessions that still exist.
// change gets each as it is stored, without its Subscription.
func changingDevices(sessions []Pass, change func(key string, d *Device)) (w store.Write) {
	for _, p := range sessions {
		w.StateKeys = append(w.StateKeys, p.key)
	}
	w.Decide = func(s store.Snapshot) (store.Change, error) {
		state := map[string][]byte{}
		for key, data := range s.State {
			var p Pass
			if err := json.Unmarshal(data, &p); err != nil {
				return store.Change{}, err
			}
			was := p.Device
			if change(key, &p.Device); p.Device != was {
				state[key], _ = json.Marshal(p) // It has just been decoded.
			}
		}
		return store.Change{State: state}, nil
	}
	return w
}

// ErrDeviceGone refuses a subscription that its push service has ended.
var ErrDeviceGone = mess.Refuse(mess.NotFound, "The push service has ended this device's notifications. Turn them on again.")

const pushKey = "push/key"

// PushKey returns the tenant's VAPID key. Every subscription is bound to it, so it is kept in
// the store, where replicas and backups have it too.
func (s *Service) PushKey(ctx context.Context, tenant store.Tenant) (channels.PushKey, error) {
	state, err := s.Store.State(ctx, tenant, pushKey)
	if err != nil {
		return channels.PushKey{}, err
	}
	private, err := s.Vault.OpenText(ctx, tenant, string(state[pushKey]))
	if state[pushKey] == nil || errors.Is(err, vault.ErrOtherKey) {
		private, err = s.makePushKey(ctx, tenant, state[pushKey])
	}
	if err != nil {
		return channels.PushKey{}, err
	}
	key, err := ecdh.P256().NewPrivateKey([]byte(private))
	if err != nil {
		return channels.PushKey{}, fmt.Errorf("reading %s: %w", pushKey, err)
	}
	encode := base64.RawURLEncoding.EncodeToString
	return channels.PushKey{Public: encode(key.PublicKey().Bytes()), Private: secret.New(encode(key.Bytes()))}, nil
}

// makePushKey stores one in place of none, or of one that is lost. It returns another's if that came first.
func (s *Service) makePushKey(ctx context.Context, tenant store.Tenant, lost []byte) (string, error) {
	key, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		return "", err
	}
	sealed, err := s.Vault.SealText(ctx, tenant, string(key.Bytes()))
	if err != nil {
		return "", err
	}
	first, err := s.Store.Commit(ctx, tenant, store.Swap(pushKey, lost, []byte(sealed)))
	if err != nil {
		return "", err
	}
	return s.Vault.OpenText(ctx, tenant, string(first.Result))
}
