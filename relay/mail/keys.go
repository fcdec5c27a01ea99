package mail

import (
	"context"
	"crypto/rand"
	"slices"

	"messrelay/relay/auth"
	"messrelay/relay/internal/planner"
)

// NewKey is an agent's key after a reset. It cannot be had again.
type NewKey struct {
	Name   string `json:"name"`
	Secret string `json:"key"`
}

// ResetKey gives an agent a new key, and unregisters every connection that acts as it. Its
// mail and rooms stay, and an agent whose own name it is still needs no key.
func (o *Service) ResetKey(ctx context.Context, l Lookup) (NewKey, error) {
	locked, err := o.named(ctx, l.Name)
	if err != nil {
		return NewKey{}, err
	}
	secret := rand.Text()
	hash, err := hashKey(secret, locked.ID)
	if err != nil {
		return NewKey{}, err
	}
	_, err = o.call.Commit(ctx, o.call.Journalled("reset_key", writing([]string{agentKey(locked.Name)}, func(d *draft) error {
		a, err := d.current(locked)
		a.KeyHash, a.HasKey, a.Resets = hash, true, a.Resets+1
		a.Actors = slices.DeleteFunc(a.Actors, func(actor string) bool { return fold(actor) != fold(a.Name) })
		set(d, agentKey(a.Name), a)
		return err
	}), locked.Name))
	if err != nil {
		return NewKey{}, err
	}
	return NewKey{Name: locked.Name, Secret: secret}, nil
}

// ListenToken is for an agent that cannot see its own token, and wants a shell to wait for it.
func (o *Service) ListenToken(ctx context.Context, _ struct{}) (auth.ListenToken, error) {
	me, err := o.self(ctx)
	if err != nil {
		return auth.ListenToken{}, err
	}
	return o.auth.IssueListenToken(ctx, o.caller, me.Name)
}

// IsRegistered reports whether an agent has mail under a name.
func IsRegistered(ctx context.Context, l *planner.Planner, name string) (bool, error) {
	a, err := load[agent](ctx, l, agentKey(name))
	return a.exists(), err
}
