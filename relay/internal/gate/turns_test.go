package gate

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"messrelay/store"
)

func TestAFloodIsHeldOnlyWhileItHasCompany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns Turns
		expect := func(tenant store.Tenant, writes int, want time.Duration) {
			t.Helper()
			began := time.Now()
			for range writes {
				if err := turns.Take(t.Context(), tenant); err != nil {
					t.Fatal(err)
				}
			}
			if took := time.Since(began).Round(time.Millisecond); took != want {
				t.Errorf("%d writes of %s took %v, want %v", writes, tenant, took, want)
			}
		}
		expect("busy", 10*sharedRate, 0)
		expect("quiet", 1, 0)
		expect("busy", sharedBurst+2*sharedRate, 2*time.Second)
		expect("quiet", 1, 0)
		time.Sleep(company + time.Second)
		expect("busy", 10*sharedRate, 0)
	})
}

func TestATurnIsAwaitedUntilTheCallerLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns Turns
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/sharedRate/2)
		defer cancel()
		err := turns.Take(ctx, "quiet")
		for err == nil {
			err = turns.Take(ctx, "busy")
		}
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
