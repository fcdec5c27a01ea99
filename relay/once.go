package relay

import (
	"context"
	"errors"
	"strconv"

	"messrelay/relay/internal/ledger"
	"messrelay/store"
)

// storedKey keeps a caller's idempotency key apart from other callers' and other operations'.
func (s *Session) storedKey(operation, key string) string {
	if key == "" {
		return ""
	}
	return operation + ":" + strconv.Quote(s.caller.Actor.ID) + key
}

// once makes a write happen one time for each key that this caller gives.
func (s *Session) once(t *running, operation, key string, w store.Write) store.Write {
	w.Key, w.KeyExpires = s.storedKey(operation, key), t.Now().Add(ledger.KeyLife)
	return w
}

// guardOnce is guard for a write with an idempotency key. A key that has been used
// outranks every other outcome: whatever has changed since, such as the time, a thread
// or a limit, a retry is answered from the first commit.
//
// The store finds the key when run commits. So a second lookup is needed only if run
// fails before that, and a write that succeeds pays for none.
func guardOnce[T any](ctx context.Context, s *Session, op operation, storedKey string,
	run func(context.Context) (T, error), answer func(context.Context, *running, store.Committed) (T, error),
) (T, error) {
	result, err := admitted(ctx, s, op, run)
	if err != nil && storedKey != "" && !s.caller.ReadOnly {
		// It counts as a read, so that retries have a rate limit too.
		first, notFound := admitted(ctx, s, operation{admin: op.admin}, func(ctx context.Context) (none T, _ error) {
			t, committed, err := s.findCommit(ctx, storedKey)
			if err != nil {
				return none, err
			}
			return answer(ctx, t, committed)
		})
		if notFound == nil {
			return first, nil
		}
	}
	s.noteOutcome(op, err)
	return result, err
}

var errNewKey = errors.New("the key has not been used")

func (s *Session) findCommit(ctx context.Context, storedKey string) (*running, store.Committed, error) {
	t, err := s.tenant()
	if err != nil {
		return nil, store.Committed{}, err
	}
	committed, err := t.Store.Commit(ctx, t.Name, store.Write{
		Key: storedKey, Decide: func(store.Snapshot) (store.Change, error) { return store.Change{}, errNewKey },
	})
	return t, committed, err
}
