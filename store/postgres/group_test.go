package postgres

import (
	"errors"
	"testing"
	"time"

	"messrelay/internal/testing/pgtest"
	"messrelay/mess"
	"messrelay/store"
)

func TestWritesInOneTransactionActAsIfInTurn(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t)
	const ref = mess.Ref("2026-01-02-001")
	thread := store.Record{Thread: mess.Thread{Envelope: mess.Envelope{Ref: ref, Status: mess.Pending}}, Aliases: []string{"door"}}
	errRefused := errors.New("refused")
	changing := func(change store.Change, err error) func(store.Snapshot) (store.Change, error) {
		return func(store.Snapshot) (store.Change, error) { return change, err }
	}
	create := store.Write{Key: "once", KeyExpires: time.Now().Add(time.Hour), Decide: changing(store.Change{
		Put: []store.Record{thread}, State: map[string][]byte{"note": []byte("set")}, Result: []byte("made"),
	}, nil)}
	looking := func(into *store.Snapshot) store.Write {
		return store.Write{Aliases: []string{"door"}, StateKeys: []string{"note"}, Day: "2026-01-02", Decide: func(s store.Snapshot) (store.Change, error) {
			*into = s
			return store.Change{}, nil
		}}
	}

	for name, failing := range map[string]store.Write{
		"beside a refusal":                 {Decide: changing(store.Change{}, errRefused)},
		"beside one that the server fails": {Decide: changing(store.Change{Put: []store.Record{thread}}, nil)},
	} {
		s := open(t, cluster.NewDatabase(t))
		var made, dropped, stored store.Snapshot
		drop := store.Write{Refs: []mess.Ref{ref}, Decide: changing(store.Change{Drop: []mess.Ref{ref}}, nil)}
		var jobs []*job
		for _, w := range []store.Write{create, failing, create, looking(&made), drop, looking(&dropped)} {
			jobs = append(jobs, &job{Write: w, done: make(chan struct{})})
		}
		s.commitGroup("home", jobs)
		_, err := s.Commit(t.Context(), "home", looking(&stored))
		ok(t, err)

		for i, j := range jobs {
			if (j.err != nil) != (i == 1) {
				t.Errorf("%s: write %d ended with the error %v", name, i, j.err)
			}
		}
		if repeat := jobs[2].committed; !repeat.Repeated || string(repeat.Result) != "made" {
			t.Errorf("%s: the repeat got %+v", name, repeat)
		}
		if made.Aliased["door"].Seq != 1 || string(made.State["note"]) != "set" || made.NextSerial != 2 || made.Usage.Open != 1 {
			t.Errorf("%s: the write after the first saw %+v", name, made)
		}
		for _, after := range []store.Snapshot{dropped, stored} {
			if len(after.Aliased) > 0 || string(after.State["note"]) != "set" || after.NextSerial != 2 || after.Usage.Open != 0 {
				t.Errorf("%s: a write after the drop saw %+v", name, after)
			}
		}
	}
}
