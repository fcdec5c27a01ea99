package auth

import (
	"bytes"
	"encoding/json"

	"messrelay/store"
)

// changing makes the write that applies change to the JSON under each key that still
// exists, and stores those that then differ.
func changing[T any](keys []string, change func(key string, value *T)) store.Write {
	return store.Write{StateKeys: keys, Decide: func(s store.Snapshot) (store.Change, error) {
		state := map[string][]byte{}
		for key, data := range s.State {
			var value T
			if err := json.Unmarshal(data, &value); err != nil {
				return store.Change{}, err
			}
			before, _ := json.Marshal(value) // What was decoded encodes.
			change(key, &value)
			if after, _ := json.Marshal(value); !bytes.Equal(before, after) {
				state[key] = after
			}
		}
		return store.Change{State: state}, nil
	}}
}

func changingTokens(change func(*storedToken), ids ...string) store.Write {
	var keys []string
	for _, id := range ids {
		keys = append(keys, tokenPrefix+id)
	}
	return changing(keys, func(_ string, t *storedToken) { change(t) })
}
