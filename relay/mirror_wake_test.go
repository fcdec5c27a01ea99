package relay_test

import (
	"context"
	"sync/atomic"
	"testing"

	"messrelay/config"
	"messrelay/relay"
	"messrelay/store"
)

// interrupted runs a function, once, just before changes are read.
type interrupted struct {
	store.Store
	by atomic.Pointer[func()]
}

func (s *interrupted) Changes(ctx context.Context, tenant store.Tenant, after store.Seq, limit int) ([]store.Record, error) {
	if f := s.by.Swap(nil); f != nil {
		(*f)()
	}
	return s.Store.Changes(ctx, tenant, after, limit)
}

// unwatched never wakes its mirror, and knows whether that has rested since it last wrote.
type unwatched struct {
	store.Tree
	rested atomic.Bool
}

func (t *unwatched) Apply(ctx context.Context, b store.Batch) error {
	t.rested.Store(false)
	return t.Tree.Apply(ctx, b)
}

func (t *unwatched) Wake() <-chan struct{} {
	t.rested.Store(true)
	return nil
}

func TestAMirrorGoesOnAfterAChangeThatCameAsItBeganToWrite(t *testing.T) {
	t.Parallel()
	m := onDisk(newRig(t))
	db, tree := &interrupted{Store: m.store}, &unwatched{Tree: m.open().Folder}
	m.relay = relay.New(relay.Options{Store: db, Clock: m.clock})
	t.Cleanup(m.relay.Close)
	m.must(m.relay.Configure(relay.Setup{
		Tenants: map[string]config.Tenant{"home": m.tenant}, Trees: map[string]relay.Trees{"home": {Folder: tree}},
	}))
	m.written(partIn("received", m.ask("intent: Feed the cat")), "pending")
	m.settle("the mirror rests", tree.rested.Load)

	asked := make(chan struct{})
	db.by.Store(new(func() { <-asked }))
	m.ask("intent: Shut the door")
	m.pass("the mirror reads the changes", func() bool { return db.by.Load() == nil })
	late := m.ask("intent: Water the plants")
	close(asked)
	m.written(partIn("received", late), "pending")
	m.settle("the mirror rests", tree.rested.Load)

	m.written(partIn("received", m.ask("intent: Walk the dog")), "pending")
}
