package daemon

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"messrelay/internal/sleep"
)

const (
	idleLimit = 10 * time.Minute
	idleCheck = 10 * time.Second
)

// visits tells whether anyone is using the daemon.
type visits struct {
	inFlight atomic.Int64
	recent   atomic.Bool
}

func (v *visits) count(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v.inFlight.Add(1)
		defer v.inFlight.Add(-1)
		defer v.recent.Store(true)
		next.ServeHTTP(w, r)
	})
}

// any reports whether there was a visit since it was last asked.
func (v *visits) any() bool { return v.inFlight.Load() > 0 || v.recent.Swap(false) }

// supervise keeps the daemon where clients can find it and, on demand, ends it once
// nobody needs it.
func (d *daemon) supervise(ctx context.Context) {
	lock, _ := os.Stat(d.dir.LockFile())
	for lastBusy := d.Clock.Now(); sleep.On(ctx, d.Clock, idleCheck) == nil; {
		now, err := os.Stat(d.dir.LockFile())
		removed := errors.Is(err, fs.ErrNotExist) || (err == nil && !os.SameFile(lock, now))
		if !removed {
			d.restoreRecord()
		}
		if d.file != nil && d.file.check() != nil {
			return
		}
		switch {
		case !d.OnDemand:
		// No client could find it again, or stop it.
		case removed:
			d.stop(errors.New("its folder was removed"))
		case d.visits.any() || d.inbox.OnLAN() || d.directory.Current().TakesSignups() || !d.relay.Idle(ctx):
			lastBusy = d.Clock.Now()
		case d.Clock.Since(lastBusy) >= idleLimit:
			d.stop(errors.New("idle"))
		}
	}
}

// restoreRecord writes the record again if it was deleted or spoilt. Without it,
// clients could neither call this daemon nor start another.
func (d *daemon) restoreRecord() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if found, err := d.dir.Read(); err != nil || found.RunKey != "" {
		return
	}
	if err := d.publish(); err != nil {
		d.Log.Warn("could not write the daemon's record again", "error", err)
	}
}
