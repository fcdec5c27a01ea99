package launch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"messrelay/internal/api"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/sleep"
)

const (
	// pingTimeout is how long a daemon may leave /health unanswered before it counts as frozen.
	pingTimeout = 5 * time.Second
	// pingPause is the time between pings during a call that is late.
	pingPause = time.Second
)

var errFrozen = errors.New("the daemon is frozen")

// ping returns errFrozen if the daemon takes a connection and then says nothing.
func ping(ctx context.Context, client *api.Client, timeout time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := client.Alive(limited)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return errFrozen
	}
	return err
}

// answers reports whether a record's daemon takes calls. It fails for one that is frozen.
func answers(ctx context.Context, dir rundir.Dir, record rundir.Record) (bool, error) {
	if record.Stopped || record.URL == "" {
		return false, nil
	}
	err := control(record, func(client *api.Client) error { return ping(ctx, client, pingTimeout) })
	if errors.Is(err, errFrozen) {
		// Another program may have taken a dead daemon's port, or a successor that is starting.
		now, _ := dir.Read()
		if running, _ := dir.Running(); running && now.PID == record.PID {
			return false, frozen(record.PID)
		}
	}
	return err == nil, nil
}

func frozen(pid int) error {
	return fmt.Errorf("%w: process %d holds the store, and has not answered for %s. Resume it if it was suspended, or kill it and try again; no request is lost",
		errFrozen, pid, pingTimeout)
}

// unlessFrozen runs a call, and gives up on it if the daemon freezes. A call that is
// meant to last until end is left alone until a ping would just be over by then.
func unlessFrozen[T any](ctx context.Context, daemon finder, client *api.Client, end time.Time, try func(*api.Client) (T, error)) (result T, err error) {
	type outcome struct {
		result T
		err    error
	}
	// A call that is given up ends with its caller's context.
	done := make(chan outcome, 2)
	go func() {
		result, err := try(client)
		done <- outcome{result, err}
	}()

	if deadline, limited := ctx.Deadline(); limited && deadline.Before(end) {
		end = deadline
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watch := time.AfterFunc(max(time.Until(end), pingTimeout+2*pingPause)-pingTimeout-pingPause, func() {
		for ok := true; ok; ok = sleep.For(ctx, pingPause) == nil {
			if err := daemon.frozen(ctx, client); err != nil {
				done <- outcome{err: err}
				return
			}
		}
	})
	defer watch.Stop()
	first := <-done
	return first.result, first.err
}
