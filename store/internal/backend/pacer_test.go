package backend

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFloodOfCallersSharesRunsWithRestsBetween(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start := NewPacer(), time.Now()
		var began []time.Duration
		work := func(ctx context.Context) error {
			began = append(began, time.Since(start))
			time.Sleep(time.Second)
			return ctx.Err()
		}
		var callers sync.WaitGroup
		for range 100 {
			callers.Go(func() {
				asked := time.Now()
				if err := p.Do(t.Context(), work); err != nil || time.Since(asked) < time.Second || time.Since(asked) > 6*time.Second {
					t.Errorf("got %v after %s", err, time.Since(asked))
				}
			})
			time.Sleep(99 * time.Millisecond)
		}
		if callers.Wait(); fmt.Sprint(began) != "[0s 5s 10s]" {
			t.Errorf("the runs began at %v", began)
		}
	})
}

func TestARunThatFailsServesNobodyAndEarnsItsRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, start, runs := NewPacer(), time.Now(), 0
		failing := func(context.Context) error {
			runs++
			time.Sleep(time.Minute)
			return errors.New("no disk")
		}
		var callers sync.WaitGroup
		for range 3 {
			callers.Go(func() {
				if p.Do(t.Context(), failing) == nil {
					t.Error("a caller was not told of the failure")
				}
			})
		}
		callers.Wait()
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := p.Do(impatient, failing); !errors.Is(err, context.DeadlineExceeded) || runs != 3 || time.Since(start) != 3*time.Minute+2*longestRest+time.Second {
			t.Errorf("got %v after %d runs and %s", err, runs, time.Since(start))
		}
	})
}
