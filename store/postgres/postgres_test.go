package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"messrelay/internal/secret"
	"messrelay/internal/testing/pgtest"
	"messrelay/mess"
	"messrelay/store"
	"messrelay/store/internal/backend"
	"messrelay/store/internal/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(url string) (*Store, error) {
	return Open(context.Background(), Options{URL: secret.New(url)})
}

func open(t testing.TB, url string) *Store {
	t.Helper()
	s, err := connect(url)
	ok(t, err)
	t.Cleanup(func() { ok(t, s.Close()) })
	return s
}

func receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
	}
	return value
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	// Each try is a round trip to the server, which paces the loop.
	for deadline := time.Now().Add(time.Minute); !holds(); {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

const day = "2026-03-14"

// creating adds a request with the day's next serial.
func creating() store.Write {
	return store.Write{Day: day, Decide: func(read store.Snapshot) (store.Change, error) {
		return store.Change{Put: []store.Record{{Revision: 1, Thread: mess.Open(mess.NewRef(day, read.NextSerial), mess.Message{
			From:  mess.Actor{ID: "house\x00agent"},
			Items: []mess.Item{{Kind: mess.RequestKind, Body: mess.Map().WithText("intent", "Is the door closed?")}},
		})}}}, nil
	}}
}

func create(t testing.TB, s store.Store) {
	t.Helper()
	_, err := s.Commit(t.Context(), "home", creating())
	ok(t, err)
}

func TestOnOneCluster(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t)
	t.Run("the contract", func(t *testing.T) {
		storetest.Run(t, func(t *testing.T) storetest.Backend {
			url := cluster.NewDatabase(t)
			return storetest.Backend{Open: func() (store.Store, error) { return connect(url) }, Size: func() (size int64) {
				ok(t, pgtest.Exec(url, `SELECT pg_database_size(current_database())`, &size))
				return size
			}, AgeBlobs: func(age time.Duration) {
				ok(t, pgtest.Exec(url, fmt.Sprintf(`UPDATE blobs SET stored = now() - interval '%f seconds'`, age.Seconds())))
			}}
		})
	})
	for name, test := range map[string]func(t *testing.T, url string){
		"replicas that start together":     startTogether,
		"a newer schema is refused":        newerSchema,
		"an upgrade waits for replicas":    upgradeUnderAReplica,
		"a missing schema is explained":    missingSchema,
		"errors hold no password":          secretURL,
		"replicas write and hear in order": shareWrites,
		"a stalled writer loses its lock":  stalledWriter,
		"a NUL in a name is only a byte":   nulInNames,
		"only free work is claimed":        onlyFreeWorkIsClaimed,
		"replicas share an allowance":      oneAllowance,
		"a question ends with its replica": noAnswerFromTheDead,
		"of three claims one wins":         oneWinner,
		"a lease that is over is fenced":   fencing,
		"pins and questions":               pinsAndQuestions,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, cluster.NewDatabase(t))
		})
	}
}

func BenchmarkAppend(b *testing.B) {
	storetest.Append(b, open(b, pgtest.StartDurable(b).NewDatabase(b)))
}

func startTogether(t *testing.T, url string) {
	stores, errs := make([]*Store, 4), make([]error, 4)
	var all sync.WaitGroup
	for i := range stores {
		all.Go(func() { stores[i], errs[i] = connect(url) })
	}
	all.Wait()
	ok(t, errors.Join(errs...))
	for _, s := range stores {
		if s.ID() != stores[0].ID() {
			t.Errorf("the store has the IDs %s and %s", s.ID(), stores[0].ID())
		}
		ok(t, s.Close())
	}
}

func newerSchema(t *testing.T, url string) {
	ok(t, open(t, url).Close())
	ok(t, pgtest.Exec(url, `INSERT INTO migrations VALUES (999)`))
	if _, err := connect(url); err == nil || !strings.Contains(err.Error(), "version 999") || !strings.Contains(err.Error(), "upgrade mess-relay") {
		t.Errorf("got %v", err)
	}
}

// upgradeUnderAReplica puts the tables back to version 2 under a replica, which stands for an old one.
func upgradeUnderAReplica(t *testing.T, url string) {
	old := open(t, url)
	create(t, old)
	lease := join(t, old)
	ok(t, pgtest.Exec(url, `DROP TABLE parts, allowances; ALTER TABLE threads RENAME COLUMN head TO record; DELETE FROM migrations WHERE version > 2`))
	if _, err := connect(url); err == nil || !strings.Contains(err.Error(), "stop them all") {
		t.Fatalf("got %v", err)
	}
	lease.End()
	_, err := open(t, url).Get(t.Context(), "home", mess.NewRef(day, 1))
	ok(t, err)
}

func missingSchema(t *testing.T, url string) {
	if _, err := connect(url + "_missing"); err == nil || !strings.Contains(err.Error(), "a schema that exists") {
		t.Errorf("got %v", err)
	}
}

func secretURL(t *testing.T, url string) {
	for _, bad := range []string{
		strings.Replace(url, pgtest.Password, pgtest.Password+"x", 1),
		strings.Replace(url, pgtest.Password, pgtest.Password+"%zz", 1),
		strings.Replace(url, "/postgres?", "/none?", 1),
		url + "&pool_max_conns=many",
	} {
		if _, err := connect(bad); err == nil || strings.Contains(err.Error(), pgtest.Password) {
			t.Errorf("got %v", err)
		}
	}
}

func watch(t *testing.T, s *Store) <-chan store.Record {
	heard := make(chan store.Record, 1000)
	t.Cleanup(s.Watch(func(_ store.Tenant, r store.Record) { heard <- r }))
	return heard
}

func hearsSerials(t *testing.T, heard <-chan store.Record, first, last int) {
	t.Helper()
	for serial := first; serial <= last; serial++ {
		if got, want := receive(t, heard).Thread.Ref, mess.NewRef(day, serial); got != want {
			t.Fatalf("heard %s in place of %s", got, want)
		}
	}
}

func shareWrites(t *testing.T, url string) {
	const writes = 60
	stores := []*Store{open(t, url), open(t, url), open(t, url)}
	ofWriter, ofOnlooker := watch(t, stores[0]), watch(t, stores[2])
	errs := make([]error, writes)
	var all sync.WaitGroup
	for i := range writes {
		all.Go(func() { _, errs[i] = stores[i%2].Commit(t.Context(), "home", creating()) })
	}
	all.Wait()
	ok(t, errors.Join(errs...))
	hearsSerials(t, ofWriter, 1, writes)
	hearsSerials(t, ofOnlooker, 1, writes)
}

func stalledWriter(t *testing.T, url string) {
	stalled, other := open(t, url), open(t, url)
	locked, overtaken, outcome := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		w := creating()
		w.Decide = func(read store.Snapshot) (store.Change, error) {
			close(locked)
			<-overtaken
			return creating().Decide(read)
		}
		_, err := stalled.Commit(t.Context(), "home", w)
		outcome <- err
	}()
	receive(t, locked)
	_, err := other.Commit(t.Context(), "home", creating())
	close(overtaken)
	ok(t, err)
	if err := receive(t, outcome); mess.CodeOf(err) != mess.Unavailable {
		t.Errorf("the stalled write got %v", err)
	}
}

func nulInNames(t *testing.T, url string) {
	s := open(t, url)
	create(t, s)
	found, _, err := s.List(t.Context(), "home", store.Query{Requestor: "house\x00agent"})
	if err != nil || len(found) != 1 {
		t.Errorf("listed %d: %v", len(found), err)
	}
	if _, err := s.Get(t.Context(), "home", "\x00\xff"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestAnOutageIsRefusedAndThenCaughtUpOn(t *testing.T) {
	t.Parallel()
	cluster := pgtest.Start(t)
	url := cluster.NewDatabase(t)
	deaf, writer := open(t, url), open(t, url)
	heard := watch(t, deaf)
	create(t, writer)
	hearsSerials(t, heard, 1, 1)

	// This write sends no notification, as if that had come during the outage.
	silent := newCommit(creating(), backend.NewCache(), nil)
	ok(t, writer.update(t.Context(), "home", silent.read, func(u *update) error {
		err := silent.write(u)
		u.put, u.opened = nil, 0
		u.queue(`UPDATE tenants SET seq = seq + 1 WHERE name = $1`)
		return err
	}))
	cluster.Stop()
	_, writeErr := writer.Commit(t.Context(), "home", creating())
	_, readErr := writer.Usage(t.Context(), "home")
	for _, err := range []error{writeErr, readErr} {
		if mess.CodeOf(err) != mess.Unavailable || !strings.Contains(fmt.Sprint(err), "try again") {
			t.Errorf("during the outage: %v", err)
		}
	}

	cluster.Resume(t)
	hearsSerials(t, heard, 2, 2)
	eventually(t, "a write was taken", func() bool {
		_, err := writer.Commit(t.Context(), "home", creating())
		return err == nil
	})
	hearsSerials(t, heard, 3, 3)
}
