package auth

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"messrelay/internal/secret"
	"messrelay/store"
)

// passes returns a tenant's passes whose keys have a prefix.
func (s *Service) passes(ctx context.Context, tenant store.Tenant, prefix string) (live, expired []Pass, err error) {
	entries, err := s.Store.State(ctx, tenant, prefix)
	for key, value := range entries {
		p := Pass{Tenant: tenant, key: key}
		if json.Unmarshal(value, &p) == nil && s.Clock.Now().Before(p.Expires) {
			live = append(live, p)
		} else {
			expired = append(expired, p)
		}
	}
	return live, expired, err
}

// issuePass stores p under a new secret, and removes the passes that have expired. The keys
// in spent go in the same commit, and must still be there, so that a link works once.
func (s *Service) issuePass(ctx context.Context, kind string, p Pass, spent ...string) (secret.Text, error) {
	_, expired, err := s.passes(ctx, p.Tenant, anyPass)
	if err != nil {
		return secret.Text{}, err
	}
	token, change := rand.Text(), removal(expired)
	if change.State[kind+Digest(token)], err = json.Marshal(p); err != nil {
		return secret.Text{}, fmt.Errorf("encode a sign-in: %w", err)
	}
	for _, key := range spent {
		change.State[key] = nil
	}
	_, err = s.Store.Commit(ctx, p.Tenant, store.Write{StateKeys: spent, Decide: func(found store.Snapshot) (store.Change, error) {
		if len(found.State) < len(spent) {
			return store.Change{}, ErrStaleLink
		}
		return change, nil
	}})
	return secret.New(token), err
}

func removal(gone []Pass) store.Change {
	change := store.Change{State: map[string][]byte{}}
	for _, p := range gone {
		change.State[p.key] = nil
	}
	return change
}

// livePasses looks in every tenant.
func (s *Service) livePasses(ctx context.Context, prefix string) ([]Pass, error) {
	var all []Pass
	for _, tenant := range s.Tenants() {
		live, _, err := s.passes(ctx, tenant, prefix)
		if err != nil {
			return nil, err
		}
		all = append(all, live...)
	}
	return all, nil
}
