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
	"path/filepath"

	"go.etcd.io/bbolt"

	"messrelay/mess"
	"messrelay/store"
	"messrelay/store/internal/backend"
)

// Dump implements store.Keeper.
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
	{records, func(in space, _, data []byte) (store.Item, error) {
		r, err := in.decode(data)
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
			if err != nil {
				return s.tx.store.damaged(err)
			}
			if err := each(item); err != nil {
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

// Load implements store.Keeper.
func (s *Store) Load(ctx context.Context, l store.Loading) error {
	err := s.writePastLog(func(bolt *bbolt.Tx) error {
		if first, _ := bolt.Bucket(tenantsBucket).Cursor().First(); first != nil && !l.Replace {
			return store.ErrNotEmpty
		}
		if err := bolt.DeleteBucket(tenantsBucket); err != nil {
			return err
		}
		if _, err := bolt.CreateBucket(tenantsBucket); err != nil {
			return err
		}
		tx := s.newTxn(bolt, newRecent(0))
		for item, err := range l.Items {
			if err == nil {
				err = tx.space(item.Tenant).load(item)
			}
			if err := cmp.Or(err, tx.broken, ctx.Err()); err != nil {
				return err
			}
		}
		return errors.Join(tx.recent.writeTo(bolt), bolt.Bucket(metaBucket).Put(idKey, []byte(l.ID)))
	})
	if errors.Is(err, store.ErrNotEmpty) {
		return err
	}
	// These are the old blobs, or after a failure the new.
	return errors.Join(err, s.removeUnlistedBlobs())
}

func (s space) load(item store.Item) (err error) {
	var data []byte
	switch {
	case item.Record != nil:
		data, err = json.Marshal(item.Record)
		s.set(records, []byte(item.Record.Thread.Ref), seal(data))
		s.index(store.Record{}, *item.Record)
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
