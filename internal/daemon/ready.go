package daemon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"messrelay/config"
	"messrelay/internal/api"
)

const (
	probeTimeout = 2 * time.Second
	// probeLife bounds the work that callers, who need no token, can cause.
	probeLife = time.Second
)

// readiness is the result of the last probe.
type readiness struct {
	mu  sync.Mutex
	at  time.Time
	err error
}

// probe says why the daemon cannot do its job, in words that anyone may read.
func (d *daemon) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
	defer cancel()
	// Any tenant's name will do.
	if _, err := d.store.Usage(ctx, config.DefaultTenant); err != nil {
		d.Log.Warn("the store does not answer", "error", err)
		return errors.New("the store does not answer: the daemon's log has the cause")
	}
	if err := d.writes.fault(); err != nil {
		return err
	}
	r := &d.readiness
	r.mu.Lock()
	defer r.mu.Unlock()
	if d.Clock.Since(r.at) >= probeLife {
		r.err = d.probeDiskAndQueues(ctx)
		r.at = d.Clock.Now()
	}
	return r.err
}

func (d *daemon) probeDiskAndQueues(ctx context.Context) error {
	if d.file != nil {
		if err := errors.Join(d.file.check(), d.dir.CheckRoom()); err != nil {
			return err
		}
	}
	longest, everywhere, err := d.relay.Backlog(ctx)
	if err != nil {
		d.Log.Warn("the queues cannot be read", "error", err)
		return api.Degraded("the queues cannot be read: the daemon's log has the cause")
	}
	if longest == "" {
		return nil
	}
	problem := fmt.Sprintf("%s: `mess-relay doctor` says where, and what to do", longest)
	// One tenant's trouble must not take every replica from the others.
	if everywhere {
		return errors.New(problem)
	}
	return api.Degraded(problem)
}
