package auth

import (
	"context"
	"encoding/json"
	"strings"

	"messrelay/store"
)

// KeepEnded reads a store that a backup is about to replace. It returns a function that
// amends each item of the backup, or says to leave it out, so that a token revoked or
// a browser signed out since then does not work again.
func KeepEnded(ctx context.Context, replaced store.Maintenance) func(store.Item) (keep bool) {
	type entry struct {
		tenant store.Tenant
		key    string
	}
	now := map[entry][]byte{}
	// A damaged store must be replaceable, so what can be read of it has to do.
	_ = replaced.Dump(ctx, func(item store.Item) error {
		if s := item.State; s != nil && isCredential(s.Key) {
			now[entry{item.Tenant, s.Key}] = s.Value
		}
		return nil
	})
	return func(item store.Item) bool {
		if item.State == nil || !isCredential(item.State.Key) {
			return true
		}
		current, exists := now[entry{item.Tenant, item.State.Key}]
		if strings.HasPrefix(item.State.Key, anyPass) {
			return exists
		}
		var token storedToken
		// A grant is kept as it is now, since its keys have moved on.
		if json.Unmarshal(current, &token) != nil || token.Revoked.IsZero() && token.App == nil {
			return true
		}
		token.Cleared = false // The backup brings back what it had set up.
		item.State.Value, _ = json.Marshal(token)
		return true
	}
}

func isCredential(key string) bool {
	return strings.HasPrefix(key, tokenPrefix) || strings.HasPrefix(key, anyPass)
}
