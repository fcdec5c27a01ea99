package backend

import (
	"context"
	"sync/atomic"
	"time"
)

// After a run, a Pacer rests for four times as long as that took, within a bound.
const (
	restFactor  = 4
	longestRest = 30 * time.Second
)

// Pacer keeps work on the whole store, which any tenant can ask for, from stalling the
// others. One run serves all who asked before it began, and a rest follows each.
type Pacer struct {
	asked atomic.Int64
	// turn is a lock that a caller can give up waiting for. It guards the rest.
	turn   chan struct{}
	served int64
	rested time.Time
}

// NewPacer makes one whose first run begins at once.
func NewPacer() *Pacer { return &Pacer{turn: make(chan struct{}, 1)} }

// Do returns once a run that began after the call has succeeded, or its own has failed.
// All callers must pass the same work.
func (p *Pacer) Do(ctx context.Context, work func(context.Context) error) error {
	ticket := p.asked.Add(1)
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if ticket <= p.served {
		return nil
	}
	select {
	case <-time.After(time.Until(p.rested)):
	case <-ctx.Done():
		return ctx.Err()
	}
	waiting, began := p.asked.Load(), time.Now()
	err := work(ctx)
	if p.rested = time.Now().Add(min(restFactor*time.Since(began), longestRest)); err == nil {
		p.served = waiting
	}
	return err
}
