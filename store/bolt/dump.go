package bolt

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path/filepath"

	"go.etcd.io/bbolt"

	"messrelay/mess"
	"messrelay/store"
	"messrelay/store/internal/backend"
)

// Dump implements store.Maintenance.
func (s *Store) Dump(ctx context.Context, each func(store.Item) error) error {
	var files []store.Item
	err := s.viewAll(func(in space) error {
		for hash := range in.from(blobs, nil) {
			files = append(files, store.Item{Tenant: in.tenant, Blob: &store.BlobItem{SHA256: string(hash)}})
		}
		return in.dump(func(item store.Item) error {
			item.Tenant = in.tenant
			return cmp.Or(ctx.Err(), each(item))
		})
	})
	for _, item := range files {
		if err == nil {
			err = cmp.Or(ctx.Err(), s.dumpBlob(ctx, item, each))
		}
	}
	return err
}

// viewAll reads each tenant's data, in one transaction.
func (s *Store) viewAll(read func(space) error) error {
	s.removing.RLock()
	defer s.removing.RUnlock()
	return s.view(context.Background(), "", func(in space) error {
		for _, name := range in.tx.tenants() {
			plain, ok := backend.NameOf([]byte(name))
			if !ok {
				return errors.New("a tenant's name is too long to be read back")
			}
			if err := read(in.tx.space(store.Tenant(plain))); err != nil {
				return err
			}
		}
		return nil
	})
}

// readers make an item of each entry of the tables from which the others follow.
var readers = []struct {
	table
	read func(in space, key, value []byte) (store.Item, error)
}{
	{records, func(in space, ref, _ []byte) (store.Item, error) {
		r, err := in.record(mess.Ref(ref))
		return store.Item{Record: &r}, err
	}},
	{aliases, func(_ space, key, ref []byte) (store.Item, error) {
		return store.Item{Alias: &store.AliasItem{Key: bytes.Clone(key), Ref: mess.Ref(ref)}}, nil
	}},
	{serials, func(_ space, day, highest []byte) (store.Item, error) {
		return store.Item{Serial: &store.SerialItem{Day: string(day), Highest: int(binary.BigEndian.Uint64(highest))}}, nil
	}},
	{expiries, func(in space, timed, _ []byte) (store.Item, error) {
		expires, key := backend.SplitTimeKey(timed)
		receipt := &store.ReceiptItem{Key: bytes.Clone(key), Expires: expires}
		return store.Item{Receipt: receipt}, json.Unmarshal(in.get(receipts, key), &receipt.Result)
	}},
	{arrivals, func(_ space, _, data []byte) (store.Item, error) {
		arrival := &store.Arrival{}
		return store.Item{Arrival: arrival}, json.Unmarshal(data, arrival)
	}},
	{state, func(_ space, key, value []byte) (store.Item, error) {
		return store.Item{State: &store.StateItem{Key: string(key), Value: bytes.Clone(value)}}, nil
	}},
}

func (s space) dump(each func(store.Item) error) error {
	for _, reader := range readers {
		for key, value := range s.from(reader.table, nil) {
			item, err := reader.read(s, key, value)
			if err == nil {
				err = each(item)
			} else if !errors.Is(err, ErrDamaged) {
				err = s.tx.store.damaged(err)
			}
			if err != nil {
				return err
			}
		}
	}
	if seq := s.number(counters, lastSeq); seq > 0 {
		return each(store.Item{Seq: store.Seq(seq)})
	}
	return nil
}

func (s *Store) dumpBlob(ctx context.Context, item store.Item, each func(store.Item) error) error {
	hash := item.Blob.SHA256
	damaged := func(cause string) error {
		return fmt.Errorf("the attachment %s is %w (%s); put it back as it was, or put an empty file in its place to go on without it",
			filepath.Join(s.blobs.of(item.Tenant), hash), ErrDamaged, cause)
	}
	file, size, err := s.blobs.open(item.Tenant, hash)
	switch {
	case errors.Is(err, errGivenUp):
		return nil
	case errors.Is(err, store.ErrBlobDamaged):
		return damaged("it does not match its hash")
	case errors.Is(err, fs.ErrNotExist):
		return s.view(ctx, item.Tenant, func(in space) error {
			if in.get(blobs, []byte(hash)) == nil {
				return nil // It has been removed since the dump began.
			}
			return damaged("it is missing")
		})
	case err != nil:
		return fmt.Errorf("an attachment cannot be read: %w", err)
	}
	defer file.Close()
	item.Blob.Size, item.Blob.Content = size, file
	return each(item)
}

// Load implements store.Maintenance. It fills a new file, so it also replaces a damaged one.
func (s *Store) Load(ctx context.Context, l store.Loading) error {
	if !l.Replace {
		if err := s.viewAll(func(space) error { return store.ErrNotEmpty }); err != nil {
			return err
		}
	}
	err := s.replaceFile(func(draft *bbolt.DB) error {
		next, stop := iter.Pull2(l.Items)
		defer stop()
		err := draft.Update(func(tx *bbolt.Tx) error { return writeMeta(tx, l.ID) })
		for more := true; more && err == nil; {
			err = draft.Update(func(file *bbolt.Tx) (err error) {
				more, err = s.newTxn(file).loadSome(next)
				return cmp.Or(err, ctx.Err())
			})
		}
		return err
	})
	// These are the old blobs, or after a failure the new.
	return errors.Join(err, s.removeUnlistedBlobs())
}

// loadStep is how many items one transaction loads. bbolt splits pages only when it
// commits, so a large transaction is slow.
const loadStep = 1000

func (tx *txn) loadSome(next func() (store.Item, error, bool)) (more bool, _ error) {
	for range loadStep {
		item, err, more := next()
		if !more || err != nil {
			return false, err
		}
		if err := cmp.Or(tx.space(item.Tenant).load(item), tx.failure); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (s space) load(item store.Item) (err error) {
	var data []byte
	switch {
	case item.Record != nil:
		encoded, err := backend.Encode(backend.Stored{}, *item.Record)
		if err != nil {
			return err
		}
		s.put(backend.Stored{}, encoded)
	case item.Alias != nil:
		s.set(aliases, item.Alias.Key, []byte(item.Alias.Ref))
	case item.Serial != nil:
		s.set(serials, []byte(item.Serial.Day), numberKey(item.Serial.Highest))
	case item.Receipt != nil:
		s.keepReceipt(*item.Receipt)
	case item.Arrival != nil:
		data, err = json.Marshal(item.Arrival)
		s.set(arrivals, backend.NameKey(item.Arrival.ID), data)
	case item.State != nil:
		s.set(state, []byte(item.State.Key), item.State.Value)
	case item.Blob != nil:
		hash, size, err := s.tx.store.blobs.put(s.tenant, item.Blob.Content, &s.tx.store.placing)
		if err != nil {
			return err
		}
		s.countBlob(hash, size)
	default:
		s.set(counters, lastSeq, numberKey(item.Seq))
	}
	return err
}
