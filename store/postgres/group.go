package postgres

import (
	"maps"

	"github.com/jackc/pgx/v5"

	"messrelay/mess"
	"messrelay/store"
	"messrelay/store/internal/backend"
)

// group is the writes of one transaction. All that they name is read at once,
// and then each decides on that as the earlier ones have left it.
type group struct {
	jobs  []*job
	cache *backend.Cache

	records  map[mess.Ref]store.Record
	aliases  map[string]mess.Ref
	state    map[string][]byte
	receipts map[string][]byte
	// serials holds the highest of each day.
	serials map[string]int

	// Many writes set the same few of these, so each is sent once, at the end.
	newAliases map[string]mess.Ref
	newState   map[string][]byte
	newSerials map[string]int
}

func newGroup(jobs []*job, cache *backend.Cache) *group {
	return &group{
		jobs: jobs, cache: cache, records: map[mess.Ref]store.Record{}, aliases: map[string]mess.Ref{}, state: map[string][]byte{},
		receipts: map[string][]byte{}, serials: map[string]int{},
		newAliases: map[string]mess.Ref{}, newState: map[string][]byte{}, newSerials: map[string]int{},
	}
}

func (g *group) read(u *update) {
	var fenced *term
	for _, j := range g.jobs {
		if j.under != nil && j.under != fenced {
			fenced = j.under
			fenced.fence(u)
		}
		g.readFor(u, j.Write)
	}
}

func (g *group) readFor(u *update, w store.Write) {
	if w.Key != "" {
		ifFound(u.queue(`SELECT result FROM receipts WHERE tenant = $1 AND key = $2`, backend.NameKey(w.Key)), func(result []byte) error {
			g.receipts[w.Key] = result
			return nil
		})
	}
	for _, ref := range w.Refs {
		ifFound(u.queue(selectRecord, []byte(ref)), func(data []byte) (err error) {
			g.records[ref], err = g.cache.Decode(data)
			return damaged(err)
		})
	}
	for _, alias := range w.Aliases {
		ifFound(u.queue(selectAliased, backend.NameKey(alias)), func(data []byte) error {
			r, err := g.cache.Decode(data)
			g.records[r.Thread.Ref], g.aliases[alias] = r, r.Thread.Ref
			return damaged(err)
		})
	}
	for _, key := range w.StateKeys {
		ifFound(u.queue(`SELECT value FROM state WHERE tenant = $1 AND name = $2`, []byte(key)), func(value []byte) error {
			g.state[key] = value
			return nil
		})
	}
	if _, asked := g.serials[w.Day]; w.Day != "" && !asked {
		g.serials[w.Day] = 0
		u.queue(`SELECT coalesce(max(highest), 0) FROM serials WHERE tenant = $1 AND day = $2`, w.Day).QueryRow(func(row pgx.Row) error {
			var highest int
			err := row.Scan(&highest)
			g.serials[w.Day] = highest
			return err
		})
	}
}

func (g *group) write(u *update) error {
	openBefore := u.usage.Open
	for _, j := range g.jobs {
		if j.taken = j.taken || j.claimed.CompareAndSwap(false, true); j.taken {
			j.committed, j.err = g.commit(u, j.Write)
		}
	}
	g.sendAliases(u)
	for day, highest := range g.newSerials {
		u.queue(upsertSerial, day, highest)
	}
	for key, value := range g.newState {
		if value == nil {
			u.queue(`DELETE FROM state WHERE tenant = $1 AND name = $2`, []byte(key))
		} else {
			u.queue(upsertState, []byte(key), value)
		}
	}
	if opened := u.usage.Open - openBefore; len(u.put) > 0 || opened != 0 {
		u.queue(`UPDATE tenants SET seq = seq + $2, open_threads = open_threads + $3 WHERE name = $1`, len(u.put), opened)
	}
	if u.batch.Len() == 0 {
		return errUnchanged
	}
	return nil
}

func (g *group) commit(u *update, w store.Write) (store.Committed, error) {
	if result, repeated := g.receipts[w.Key]; repeated {
		return store.Committed{Result: result, Repeated: true}, nil
	}
	change, err := backend.Decide(w, g.snapshot(w, u.usage), u.seq+store.Seq(len(u.put)))
	if err != nil {
		return store.Committed{}, err
	}
	g.apply(u, change)
	if w.Key != "" {
		g.receipts[w.Key] = change.Result
		u.queue(insertReceipt, backend.NameKey(w.Key), w.KeyExpires, change.Result)
	}
	return store.Committed{Records: change.Put, Result: change.Result}, nil
}

func (g *group) snapshot(w store.Write, usage store.Usage) store.Snapshot {
	s := store.Snapshot{Records: map[mess.Ref]store.Record{}, Aliased: map[string]store.Record{}, State: map[string][]byte{}, Usage: usage}
	for _, ref := range w.Refs {
		if r, found := g.records[ref]; found {
			s.Records[ref] = r
		}
	}
	for _, alias := range w.Aliases {
		if r, found := g.records[g.aliases[alias]]; found {
			s.Aliased[alias] = r
		}
	}
	for _, key := range w.StateKeys {
		if value := g.state[key]; value != nil {
			s.State[key] = value
		}
	}
	if w.Day != "" {
		s.NextSerial = max(g.serials[w.Day], g.newSerials[w.Day]) + 1
	}
	return s
}

func (g *group) apply(u *update, change backend.Decided) {
	for i, r := range change.Put {
		g.put(u, change.Read[r.Thread.Ref], r, change.PutJSON[i])
		change.Read[r.Thread.Ref] = r
	}
	for _, ref := range change.Drop {
		g.drop(u, ref, change.Read[ref])
		delete(change.Read, ref)
	}
	for i, a := range change.Arrive {
		u.queue(upsertArrival, backend.NameKey(a.ID), change.ArriveJSON[i])
	}
	for _, id := range change.Settle {
		u.queue(`DELETE FROM arrivals WHERE tenant = $1 AND key = $2`, backend.NameKey(id))
	}
	maps.Copy(g.state, change.State)
	maps.Copy(g.newState, change.State)
}

// put replaces old, which is zero if r is new.
func (g *group) put(u *update, old, r store.Record, data []byte) {
	ref := r.Thread.Ref
	g.cache.Keep(data, r)
	if old.Seq != 0 {
		u.queue(updateThread, threadRow(r, data)...)
	} else {
		u.queue(insertThread, threadRow(r, data)...)
		if day, serial, ok := ref.Serial(); ok {
			g.newSerials[day] = max(g.newSerials[day], serial)
		}
	}
	for _, alias := range backend.TakenAliases(old, r) {
		g.aliases[alias], g.newAliases[alias] = ref, ref
	}
	g.records[ref], u.put = r, append(u.put, r)
	u.usage.Open += backend.Opened(old, r)
}

func (g *group) drop(u *update, ref mess.Ref, old store.Record) {
	g.sendAliases(u)
	u.queue(`DELETE FROM threads WHERE tenant = $1 AND ref = $2`, []byte(ref))
	u.queue(`DELETE FROM aliases WHERE tenant = $1 AND ref = $2`, []byte(ref))
	delete(g.records, ref)
	maps.DeleteFunc(g.aliases, func(_ string, to mess.Ref) bool { return to == ref })
	u.usage.Open += backend.Opened(old, store.Record{})
}

func (g *group) sendAliases(u *update) {
	for alias, ref := range g.newAliases {
		u.queue(upsertAlias, backend.NameKey(alias), []byte(ref))
	}
	clear(g.newAliases)
}
