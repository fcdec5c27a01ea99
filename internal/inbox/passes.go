package inbox

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/store"
)

// The keys of passes in the store: a kind, then the hash of the secret.
const (
	anyPass     = "inbox/"
	linkPass    = anyPass + "link/"
	sessionPass = anyPass + "session/"
)

// pass is what a link's or a session's secret opens.
type pass struct {
	Actor   mess.Actor `json:"actor"`
	Expires time.Time  `json:"expires"`
	// Door is the address of the one door that takes it.
	Door string `json:"door,omitempty"`
	// Token is the ID of the issued token that made the link, with which it ends.
	Token    string `json:"token,omitempty"`
	Approves bool   `json:"approves,omitempty"`

	Tenant store.Tenant `json:"-"`
	key    string
}

// passes keeps links and sessions. It never stores a secret.
type passes struct {
	store store.Store
	clock clockwork.Clock
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// read returns a tenant's passes whose keys have a prefix.
func (ps passes) read(ctx context.Context, tenant store.Tenant, prefix string) (live, expired []pass, err error) {
	entries, err := ps.store.State(ctx, tenant, prefix)
	for key, value := range entries {
		p := pass{Tenant: tenant, key: key}
		if json.Unmarshal(value, &p) == nil && ps.clock.Now().Before(p.Expires) {
			live = append(live, p)
		} else {
			expired = append(expired, p)
		}
	}
	return live, expired, err
}

// issue stores p under a new secret, and removes the passes that have expired. link,
// if set, is the key of the link that is spent for p, in the same commit so that it works once.
func (ps passes) issue(ctx context.Context, kind string, p pass, link string) (secret.Text, error) {
	_, expired, err := ps.read(ctx, p.Tenant, anyPass)
	if err != nil {
		return secret.Text{}, err
	}
	value, err := json.Marshal(p)
	if err != nil {
		return secret.Text{}, fmt.Errorf("encode a sign-in: %w", err)
	}
	token, change := rand.Text(), removal(expired)
	change.State[kind+digest(token)] = value
	var needed []string
	if link != "" {
		needed, change.State[link] = []string{link}, nil
	}
	_, err = ps.store.Commit(ctx, p.Tenant, store.Write{StateKeys: needed, Decide: func(s store.Snapshot) (store.Change, error) {
		if len(s.State) < len(needed) {
			return store.Change{}, errStaleLink
		}
		return change, nil
	}})
	return secret.New(token), err
}

func (ps passes) revoke(ctx context.Context, tenant store.Tenant, gone ...pass) error {
	_, err := ps.store.Commit(ctx, tenant, store.Write{Decide: func(store.Snapshot) (store.Change, error) { return removal(gone), nil }})
	return err
}

func removal(gone []pass) store.Change {
	change := store.Change{State: map[string][]byte{}}
	for _, p := range gone {
		change.State[p.key] = nil
	}
	return change
}

// livePasses looks in every tenant.
func (in *Inbox) livePasses(ctx context.Context, prefix string) ([]pass, error) {
	var all []pass
	for tenant := range in.opts.Config().Tenants {
		live, _, err := in.passes.read(ctx, store.Tenant(tenant), prefix)
		if err != nil {
			return nil, err
		}
		all = append(all, live...)
	}
	return all, nil
}
