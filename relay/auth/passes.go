package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"messrelay/config"
	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/store"
)

// joinPass names the tenant in a secret, so that finding its pass reads no other tenant.
func joinPass(random string, tenant store.Tenant) string {
	if tenant == config.DefaultTenant {
		return random
	}
	return random + "." + string(tenant)
}

func splitPass(text string) (random string, tenant store.Tenant) {
	random, name, _ := strings.Cut(text, ".")
	return random, store.Tenant(cmp.Or(name, config.DefaultTenant))
}

// findPass returns the live pass whose key has a prefix, or else the error missing.
func (s *Service) findPass(ctx context.Context, tenant store.Tenant, prefix, listener string, missing error) (Pass, error) {
	if _, err := s.peopleFor(ctx, tenant, prefix); mess.CodeOf(err) == mess.NotFound {
		return Pass{}, missing
	}
	live, _, err := s.passes(ctx, tenant, prefix)
	if err != nil || len(live) == 0 || live[0].Listener != listener {
		return Pass{}, cmp.Or(err, missing)
	}
	return live[0], nil
}

// passes returns a tenant's passes whose keys have a prefix.
func (s *Service) passes(ctx context.Context, tenant store.Tenant, prefix string) (live, expired []Pass, err error) {
	entries, err := s.Store.State(ctx, tenant, prefix)
	for key, value := range entries {
		p := Pass{Tenant: tenant, key: key}
		if json.Unmarshal(value, &p) == nil && s.Clock.Now().Before(p.Expires) {
			err = cmp.Or(err, s.openDevice(ctx, &p))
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
	return secret.New(joinPass(token, p.Tenant)), err
}

func removal(gone []Pass) store.Change {
	change := store.Change{State: map[string][]byte{}}
	for _, p := range gone {
		change.State[p.key] = nil
	}
	return change
}
