package bolt

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"messrelay/mess"
	"messrelay/store"
	"messrelay/store/internal/backend"
)

// List implements store.Store. A cursor is the position of the last record given.
func (s *Store) List(ctx context.Context, tenant store.Tenant, q store.Query) (page []store.Record, next string, err error) {
	end, err := backend.ReadCursor(q)
	if err != nil {
		return nil, "", err
	}
	err = s.view(ctx, tenant, func(in space) error {
		keys, err := in.candidates(q, end)
		if err != nil {
			return err
		}
		for key := range keys {
			if err := ctx.Err(); err != nil {
				return err
			}
			r, err := in.record(in.refAt(q, key))
			switch {
			case err != nil:
				return err
			case !q.Matches(r):
			case backend.Full(len(page), q.Limit):
				next = backend.CursorAfter(q, page[len(page)-1])
				return nil
			default:
				page = append(page, r)
			}
		}
		return nil
	})
	return page, next, err
}

func (s space) refAt(q store.Query, position []byte) mess.Ref {
	if q.BySeq {
		return mess.Ref(s.get(changes, position))
	}
	_, ref := backend.SplitTimeKey(position)
	return mess.Ref(ref)
}

// candidates yields, last first, the positions below end of the fewest
// records that include every match.
func (s space) candidates(q store.Query, end []byte) (iter.Seq[[]byte], error) {
	if q.BySeq {
		return s.before(changes, end), nil
	}
	if q.Stem != "" {
		keys, err := s.withStem(q.Stem, end)
		return slices.Values(keys), err
	}
	if index, indexed := setIndexes[q.Set]; indexed {
		return s.before(index, end), nil
	}
	if backend.OnlyOpen(q) {
		return s.before(openRecords, end), nil
	}
	if index, indexed := kindIndexes[q.Kind]; indexed {
		return s.before(index, end), nil
	}
	var keys [][]byte
	for _, index := range kindIndexes {
		keys = slices.AppendSeq(keys, s.before(index, end))
	}
	slices.SortFunc(keys, newestFirst)
	return slices.Values(keys), nil
}

func newestFirst(a, b []byte) int { return bytes.Compare(b, a) }

func (s space) withStem(stem mess.Ref, end []byte) ([][]byte, error) {
	var refs []mess.Ref
	if s.get(records, []byte(stem)) != nil {
		refs = append(refs, stem)
	}
	for ref := range s.under(records, []byte(stem+"-")) {
		refs = append(refs, mess.Ref(ref))
	}
	var keys [][]byte
	for _, ref := range refs {
		r, err := s.record(ref)
		if err != nil {
			return nil, err
		}
		if key := backend.OrderKey(r); len(end) == 0 || bytes.Compare(key, end) < 0 {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, newestFirst)
	return keys, nil
}
