package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"messrelay/internal/plaintext"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/running"
	"messrelay/store"
)

// Executor is a person or a robot, with what their tokens tell of them.
type Executor struct {
	mess.Profile
	// Created and LastSeen are nil for one who has no token, or has not used it in this run.
	Created  *time.Time `json:"created_at"`
	LastSeen *time.Time `json:"last_seen"`
}

// Executors are all who answer for a tenant.
type Executors struct {
	Executors []Executor `json:"executors"`
}

// Executors lists the tenant's executors by id.
func (s Service) Executors(ctx context.Context, _ struct{}) (Executors, error) {
	s.AwaitScans(ctx)
	profiles, err := s.KnownExecutors(ctx)
	if err != nil {
		return Executors{}, err
	}
	tokens, err := s.Auth.Tokens(ctx, s.Name)
	executors := make([]Executor, len(profiles))
	for i, profile := range profiles {
		e := &executors[i]
		e.Profile = profile
		e.Name, e.Capabilities = cmp.Or(e.Name, e.ID), append([]string{}, e.Capabilities...)
		for _, token := range tokens {
			if token.Name != e.ID {
				continue
			}
			e.Created = cmp.Or(e.Created, &token.Created)
			if !token.LastUsed.IsZero() && (e.LastSeen == nil || token.LastUsed.After(*e.LastSeen)) {
				e.LastSeen = &token.LastUsed
			}
		}
	}
	return Executors{executors}, err
}

// Profile describes an executor.
type Profile struct {
	ID string
	// Fields are those of an executor's file.
	Fields mess.Value
}

// Register adds an executor, and gives it a token. One whose tokens have all ended can register again.
func (s Service) Register(ctx context.Context, p Profile) (auth.Issued, error) {
	id := p.ID
	if id == "" {
		return auth.Issued{}, mess.Refuse(mess.Invalid, "executor_id is missing; give the new executor a name")
	}
	issued, state, err := s.Auth.Mint(ctx, s.Caller, auth.TokenSpec{Name: id, Role: mess.ExecutorRole})
	if err != nil {
		return auth.Issued{}, err
	}
	tokens, err := s.Auth.Tokens(ctx, s.Name)
	if err != nil {
		return auth.Issued{}, err
	}
	if slices.ContainsFunc(tokens, func(t auth.Token) bool { return t.Name == id && t.Valid(issued.Created) }) {
		return auth.Issued{}, mess.Refuse(mess.Ambiguous, "%s is registered already; revoke its token first, or choose another executor_id", id)
	}
	return issued, s.saveProfile(ctx, "executor.register", id, p.Fields, state, issued.ID)
}

// UpdateExecutor replaces the given fields of the caller's own profile or, for an admin, anyone's.
func (s Service) UpdateExecutor(ctx context.Context, p Profile) (none struct{}, err error) {
	switch {
	case !s.Caller.Can(auth.Act) || !s.Caller.ActsFor(p.ID):
		return none, mess.Refuse(mess.Forbidden, "an executor can change only its own profile; ask an admin")
	case !auth.IsTokenName(p.ID):
		return none, mess.Refuse(mess.Invalid, "%s cannot be an executor's id", plaintext.Printable(p.ID))
	}
	return none, s.saveProfile(ctx, "executor.update", p.ID, p.Fields, map[string][]byte{})
}

// saveProfile stores a profile as a config item would, with more state.
func (s Service) saveProfile(ctx context.Context, action, id string, changes mess.Value, state map[string][]byte, targets ...string) error {
	if _, listed := s.Config.Executors[id]; listed && s.Config.Stored {
		return mess.Refuse(mess.Ambiguous, "%s is in the tenant's settings; change it there, and use `mess-relay token create` for a token", id)
	} else if listed {
		return mess.Refuse(mess.Ambiguous, "%s is in the config file; change it there, and use `mess-relay token create` for a token", id)
	}
	if err := s.Auth.CheckNewNames(ctx, s.Caller, mess.ExecutorRole, id, changes.Get("display_name").Scalar()); err != nil {
		return err
	}
	changes, err := s.AdmitProfile(ctx, s.Caller, id, changes)
	if err != nil {
		return err
	}
	key := running.ExecutorsPrefix + id
	_, err = s.Store.Commit(ctx, s.Name, s.Journalled(action, store.Write{StateKeys: []string{key, running.OriginPrefix + key}, Decide: func(snapshot store.Snapshot) (store.Change, error) {
		profile := mess.Map().WithText("id", id)
		if stored := snapshot.State[key]; stored != nil {
			if err := json.Unmarshal(stored, &profile); err != nil {
				return store.Change{}, err
			}
		}
		by := running.DecodeOrigin(snapshot.State[running.OriginPrefix+key])
		if snapshot.State[key] == nil && s.Caller.Can(auth.Administer) {
			by.Whole = s.Caller.Token
		}
		if !changes.Get("notifications").IsZero() {
			by.Webhooks = s.Caller.Token
		}
		state[running.OriginPrefix+key] = by.Encode()
		profile = profile.WithText("name", changes.Get("display_name").Scalar())
		for _, field := range []string{"capabilities", "notifications", "preferences"} {
			if value := changes.Get(field); !value.IsZero() {
				profile = profile.With(field, value)
			}
		}
		if state[key] = profile.PlainJSON(); len(state[key]) > running.MaxProfileBytes {
			return store.Change{}, running.ErrLongProfile
		}
		_, err := mess.ReadProfile(id, profile)
		return store.Change{State: state}, err
	}}, append(targets, id)...))
	if err != nil {
		return err
	}
	return s.SettingsChanged(ctx)
}
