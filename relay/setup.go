package relay

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"messrelay/mess"
	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// setupPrefix and the key of a profile, or of the rules, is where its setup is stored.
const setupPrefix = "setup/"

// setup names the tokens that a stored setting ends with. The owner's calls have none.
type setup struct {
	Whole string `json:"whole,omitempty"`
	// Webhooks set a profile's notifications.
	Webhooks string `json:"webhooks,omitempty"`
}

func (s setup) encode() []byte {
	if s == (setup{}) {
		return nil
	}
	data, _ := json.Marshal(s) // A plain struct always encodes.
	return data
}

func decodeSetup(data []byte) (s setup) {
	_ = json.Unmarshal(data, &s) // A missing one is the owner's.
	return s
}

// clearSettings removes the profiles, webhooks and rules that end with some tokens, and
// what was queued for those webhooks.
func (t *running) clearSettings(ctx context.Context, e ended) error {
	hadWebhooks, err := t.ownWebhooks(ctx)
	if err != nil {
		return err
	}
	setups, err := t.Store.State(ctx, t.Name, setupPrefix)
	if err != nil {
		return err
	}
	var keys, shutOut []string
	for key := range setups {
		keys = append(keys, strings.TrimPrefix(key, setupPrefix))
	}
	for _, token := range e.last {
		if token.Role == mess.ExecutorRole {
			shutOut = append(shutOut, executorsPrefix+token.Name)
		}
	}
	keys = append(keys, shutOut...)
	w := store.Write{Decide: func(s store.Snapshot) (store.Change, error) {
		change := store.Change{State: map[string][]byte{}}
		for _, key := range keys {
			switch by := decodeSetup(s.State[setupPrefix+key]); {
			case e.has(by.Whole), slices.Contains(shutOut, key):
				change.State[key], change.State[setupPrefix+key] = nil, nil
			case e.has(by.Webhooks):
				var profile mess.Value
				if err := json.Unmarshal(s.State[key], &profile); err != nil {
					return change, err
				}
				change.State[key], change.State[setupPrefix+key] = profile.Without("notifications").PlainJSON(), setup{Whole: by.Whole}.encode()
			}
		}
		return change, nil
	}}
	for _, key := range keys {
		w.StateKeys = append(w.StateKeys, key, setupPrefix+key)
	}
	if _, err := t.Store.Commit(ctx, t.Name, w); err != nil {
		return err
	}
	if err := t.settingsChanged(ctx); err != nil {
		return err
	}

	left, err := t.ownWebhooks(ctx)
	gone := slices.DeleteFunc(hadWebhooks, func(name string) bool { return slices.Contains(left, name) })
	if err != nil || len(gone) == 0 {
		return err
	}
	return t.updateEach(ctx, []store.Query{{Set: store.Open}, {Kind: store.AnyKind, Set: store.Undelivered}, {Kind: store.AnyKind, Set: store.Stuck}},
		func(r store.Record) (store.Record, bool) {
			had := len(r.Deliveries)
			r.Deliveries = slices.DeleteFunc(slices.Clone(r.Deliveries), func(d store.Delivery) bool { return slices.Contains(gone, d.Destination) })
			return t.Schedule(r, t.Now()), len(r.Deliveries) < had
		})
}

// ownWebhooks names the destinations that executors have, given their stored profiles.
func (t *running) ownWebhooks(ctx context.Context) (names []string, err error) {
	profiles, err := t.profiles(ctx)
	c, _ := t.Config.WithProfiles(profiles)
	for _, e := range c.Executors {
		names = slices.AppendSeq(names, maps.Keys(e.Webhooks))
	}
	return names, err
}

// updateEach stores what change makes of the records that the queries find, if it reports a change.
func (t *running) updateEach(ctx context.Context, queries []store.Query, change func(store.Record) (store.Record, bool)) error {
	for _, q := range queries {
		records, _, err := t.Store.List(ctx, t.Name, q)
		if err != nil {
			return err
		}
		for _, r := range records {
			if _, changed := change(r); !changed {
				continue
			}
			_, err := t.Update(ctx, r.Thread.Ref, func(r store.Record) (store.Record, error) {
				if next, changed := change(r); changed {
					return next, nil
				}
				return r, ledger.ErrUnchanged
			})
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
	}
	return nil
}
