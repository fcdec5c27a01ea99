package bolt

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"messrelay/store"
	"messrelay/store/internal/backend"
)

// receipt returns the Result of the write that used a key.
func (s space) receipt(key string) (result []byte, found bool, err error) {
	data := s.get(receipts, backend.NameKey(key))
	if data == nil {
		return nil, false, nil
	}
	if err := json.Unmarshal(data, &result); err != nil {
		return nil, true, s.tx.store.damaged(fmt.Errorf("the result of a write: %w", err))
	}
	return result, true, nil
}

func (s space) keepReceipt(r store.ReceiptItem) {
	data, _ := json.Marshal(r.Result) // Bytes always encode.
	s.set(receipts, r.Key, data)
	s.set(expiries, backend.TimeKey(r.Expires, r.Key), nothing)
}

// sweepStep is how many keys one transaction forgets, so that other writes get a turn.
const sweepStep = 1000

// Sweep implements store.Store.
func (s *Store) Sweep(ctx context.Context, now time.Time) error {
	var tenants []string
	err := s.view(ctx, "", func(in space) error {
		for _, in.name = range in.tx.tenants() {
			if len(in.expired(now)) > 0 {
				tenants = append(tenants, in.name)
			}
		}
		return nil
	})
	for err == nil && len(tenants) > 0 {
		err = s.update(ctx, "", func(in space) ([]store.Record, error) {
			in.name = tenants[0]
			if in.forget(now) < sweepStep {
				tenants = tenants[1:]
			}
			return nil, nil
		})
	}
	return err
}

// expired returns up to sweepStep keys of expiries that have passed.
func (s space) expired(now time.Time) [][]byte {
	var keys [][]byte
	for key := range s.from(expiries, nil) {
		if at, _ := backend.SplitTimeKey(key); at.After(now) || len(keys) == sweepStep {
			break
		}
		keys = append(keys, bytes.Clone(key))
	}
	return keys
}

func (s space) forget(now time.Time) (count int) {
	keys := s.expired(now)
	for _, key := range keys {
		_, receipt := backend.SplitTimeKey(key)
		s.set(receipts, receipt, nil)
		s.set(expiries, key, nil)
	}
	return len(keys)
}
