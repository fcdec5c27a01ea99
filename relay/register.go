package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"messrelay/mess"
	"messrelay/store"
)

// Executor is a person or a robot, with what their tokens tell of them.
type Executor struct {
	mess.Profile
	// Created and LastSeen are nil for one who has no token, or has not used it in this run.
	Created  *time.Time `json:"created_at"`
	LastSeen *time.Time `json:"last_seen"`
}

// Executors lists the tenant's executors by id.
func (s *Session) Executors(ctx context.Context) ([]Executor, error) {
	return guard(ctx, s, operation{name: "executor.list"}, func(ctx context.Context) ([]Executor, error) {
		catalog, err := s.catalog(ctx)
		if err != nil {
			return nil, err
		}
		tokens, err := s.usedTokens(ctx)
		executors := make([]Executor, len(catalog.Executors))
		for i, profile := range catalog.Executors {
			e := &executors[i]
			e.Profile = profile
			e.Name, e.Capabilities = cmp.Or(e.Name, e.ID), append([]string{}, e.Capabilities...)
			for _, token := range tokens {
				if token.Name != e.ID {
					continue
				}
				if e.Created = cmp.Or(e.Created, &token.Created); token.LastUsed.After(*cmp.Or(e.LastSeen, &time.Time{})) {
					e.LastSeen = &token.LastUsed
				}
			}
		}
		return executors, err
	})
}

// Register lets an admin add an executor, and gives it a token. The profile has
// the fields of an executor's file. One whose tokens have all ended can register again.
func (s *Session) Register(ctx context.Context, id string, profile mess.Value) (Issued, error) {
	op := operation{name: "executor.register", writes: true, admin: true}
	return guard(ctx, s, op, func(ctx context.Context) (Issued, error) {
		if id == "" {
			return Issued{}, mess.Refuse(mess.Invalid, "executor_id is missing; give the new executor a name")
		}
		issued, state, err := s.mint(ctx, Grant{Name: id, Role: mess.ExecutorRole})
		if err != nil {
			return Issued{}, err
		}
		tokens, err := s.usedTokens(ctx)
		if err != nil {
			return Issued{}, err
		}
		if slices.ContainsFunc(tokens, func(t Token) bool { return t.Name == id && t.Valid(issued.Created) }) {
			return Issued{}, mess.Refuse(mess.Ambiguous, "%s is registered already; revoke its token first, or choose another executor_id", id)
		}
		return issued, s.saveProfile(ctx, op, id, profile, state, issued.ID)
	})
}

// UpdateExecutor replaces the given fields of the caller's own profile or, for an admin, anyone's.
func (s *Session) UpdateExecutor(ctx context.Context, id string, changes mess.Value) error {
	op := operation{name: "executor.update", writes: true}
	return s.guarded(ctx, op, func(ctx context.Context) error {
		switch c := s.caller; {
		case c.Role != mess.AdminRole && (c.Role != mess.ExecutorRole || c.Actor.ID != id):
			return mess.Refuse(mess.Forbidden, "an executor can change only its own profile; ask an admin")
		case !isTokenName(id):
			return mess.Refuse(mess.Invalid, "%s cannot be an executor's id", printable(id))
		}
		return s.saveProfile(ctx, op, id, changes, map[string][]byte{})
	})
}

const maxProfileBytes = 64 << 10

// saveProfile stores a profile as a config item would, with more state.
func (s *Session) saveProfile(ctx context.Context, op operation, id string, changes mess.Value, state map[string][]byte, targets ...string) error {
	t, err := s.tenant()
	if err != nil {
		return err
	}
	if _, inFile := t.Config.Executors[id]; inFile {
		return mess.Refuse(mess.Ambiguous, "%s is in the config file; change it there, and use `mess-relay token create` for a token", id)
	}
	if err := s.checkPersonNames(ctx, t, id, changes.Get("display_name").Scalar()); err != nil {
		return err
	}
	key := executorsPrefix + id
	_, err = t.Store.Commit(ctx, t.Name, s.journalled(op.name, store.Write{StateKeys: []string{key, setupPrefix + key}, Decide: func(snapshot store.Snapshot) (store.Change, error) {
		profile := mess.Map().WithText("id", id)
		if stored := snapshot.State[key]; stored != nil {
			if err := json.Unmarshal(stored, &profile); err != nil {
				return store.Change{}, err
			}
		}
		by := decodeSetup(snapshot.State[setupPrefix+key])
		if snapshot.State[key] == nil && s.caller.Role == mess.AdminRole {
			by.Whole = s.caller.Token
		}
		if !changes.Get("notifications").IsZero() {
			by.Webhooks = s.caller.Token
		}
		state[setupPrefix+key] = by.encode()
		profile = profile.WithText("name", changes.Get("display_name").Scalar())
		for _, field := range []string{"capabilities", "notifications", "preferences"} {
			if value := changes.Get(field); !value.IsZero() {
				profile = profile.With(field, value)
			}
		}
		if state[key] = profile.PlainJSON(); len(state[key]) > maxProfileBytes {
			return store.Change{}, mess.Refuse(mess.OverLimit, "a profile may have %d KiB; shorten it", maxProfileBytes>>10)
		}
		_, err := mess.ReadProfile(id, profile)
		return store.Change{State: state}, err
	}}, append(targets, id)...))
	if err != nil {
		return err
	}
	return t.settingsChanged(ctx)
}
