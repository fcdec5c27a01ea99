package mail

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"messrelay/relay/internal/planner"
	"messrelay/store"
)

// decode leaves what is missing zero.
func decode[T any](key string, data []byte) (value T, err error) {
	if data != nil {
		if err = json.Unmarshal(data, &value); err != nil {
			err = fmt.Errorf("the stored %s cannot be read: %w", key, err)
		}
	}
	return value, err
}

func load[T any](ctx context.Context, l *planner.Planner, key string) (value T, err error) {
	entries, err := l.Store.State(ctx, l.Name, key)
	if err != nil {
		return value, err
	}
	return decode[T](key, entries[key])
}

// loadAll returns the entries under a prefix, by the rest of their keys.
func loadAll[T any](ctx context.Context, l *planner.Planner, prefix string) (map[string]T, error) {
	entries, err := l.Store.State(ctx, l.Name, prefix)
	if err != nil {
		return nil, err
	}
	all := make(map[string]T, len(entries))
	for key, data := range entries {
		if all[strings.TrimPrefix(key, prefix)], err = decode[T](key, data); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func find(ctx context.Context, l *planner.Planner, alias string) (r store.Record, found bool, err error) {
	if r, err = l.Store.Find(ctx, l.Name, alias); errors.Is(err, store.ErrNotFound) {
		return r, false, nil
	}
	return r, err == nil, err
}

// draft is a Change in the making, which reads its own writes and keeps its first failure.
type draft struct {
	store.Snapshot
	change store.Change
	err    error
}

// writing makes the Write whose Decide fills in a draft.
func writing(keys []string, decide func(*draft) error) store.Write {
	return store.Write{StateKeys: keys, Decide: func(s store.Snapshot) (store.Change, error) {
		d := &draft{Snapshot: s, change: store.Change{State: map[string][]byte{}}}
		err := decide(d)
		return d.change, cmp.Or(d.err, err)
	}}
}

func get[T any](d *draft, key string) T {
	data, written := d.change.State[key]
	if !written {
		data = d.State[key]
	}
	value, err := decode[T](key, data)
	d.err = cmp.Or(d.err, err)
	return value
}

func set[T any](d *draft, key string, value T) {
	data, err := json.Marshal(value)
	d.change.State[key], d.err = data, cmp.Or(d.err, err)
}

func (d *draft) remove(keys ...string) {
	for _, key := range keys {
		d.change.State[key] = nil
	}
}

// commit makes a write and returns its result. For a key that was used before, it returns the first result.
func commit[T any](ctx context.Context, o *Service, action, key string, w store.Write) (result T, err error) {
	committed, err := o.call.Commit(ctx, o.call.Once(action, key, o.call.Journalled(action, w)))
	if err != nil {
		return result, err
	}
	return decode[T]("result", committed.Result)
}

func setResult[T any](d *draft, result T) (err error) {
	d.change.Result, err = json.Marshal(result)
	return err
}
