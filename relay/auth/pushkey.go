package auth

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"

	"messrelay/channels"
	"messrelay/internal/secret"
	"messrelay/relay/vault"
	"messrelay/store"
)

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
