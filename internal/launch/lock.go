package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/drivers"
	"messrelay/internal/secret"
	"messrelay/internal/sleep"
)

// folderLock is the sole right to start and stop the daemon of a folder.
type folderLock struct {
	dir     rundir.Dir
	record  rundir.Record
	running bool
	release func()
}

// lockFolder also waits for a daemon that is on its way up or down.
func lockFolder(ctx context.Context, dir rundir.Dir) (*folderLock, error) {
	if err := dir.Make(); err != nil {
		return nil, err
	}
	unlock, err := dir.LockStart(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another mess-relay is taking long to start, stop, back up or restore the daemon of %s: try again, or look in %s", dir, dir.LogFile())
	} else if err != nil {
		return nil, err
	}
	l := &folderLock{dir: dir, release: sync.OnceFunc(unlock)}
	if err := l.settle(ctx); err != nil {
		l.release()
		return nil, err
	}
	return l, nil
}

func (l *folderLock) settle(ctx context.Context) (err error) {
	for {
		if l.running, err = l.dir.Running(); err != nil {
			return err
		}
		if l.record, err = l.dir.Read(); err != nil || !l.running {
			return err
		}
		if ok, err := answers(ctx, l.dir, l.record); ok || err != nil {
			return err
		}
		if sleep.For(ctx, rundir.Poll) != nil {
			return l.stuck()
		}
	}
}

func (l *folderLock) stuck() error {
	return fmt.Errorf("the daemon that holds %s does not answer: end that process (last seen as pid %d) and try again", l.dir.LockFile(), l.record.PID)
}

// stop returns once the daemon has let go of the store.
func (l *folderLock) stop(ctx context.Context) error {
	err := control(l.record, func(client *api.Client) error { return client.Stop(ctx) })
	if err != nil && !errors.Is(err, api.ErrGone) {
		return err
	}
	unlock, err := l.dir.LockDaemon(ctx)
	if err != nil {
		return l.stuck()
	}
	unlock()
	return nil
}

func control(record rundir.Record, do func(*api.Client) error) error {
	key := secret.New(record.RunKey)
	client, err := api.NewClient(api.ClientOptions{URL: record.URL, Token: key, RunKey: key})
	if err != nil {
		return err
	}
	defer client.Close()
	return do(client)
}

// Stop ends the daemon of a MESS_DIR, and forgets the variables that it was
// started with. It returns the daemon's process ID, or 0 if none ran.
func Stop(ctx context.Context, env config.Env) (pid int, err error) {
	client, err := config.LoadClient(env)
	if err != nil {
		return 0, err
	}
	if client.URL != "" {
		return 0, errors.New("MESS_URL names a daemon elsewhere: run `mess-relay stop` there, or unset it to stop the one here")
	}
	dir := rundir.In(client.Dir)
	if _, err := os.Stat(string(dir)); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	lock, err := lockFolder(ctx, dir)
	if err != nil {
		return 0, err
	}
	defer lock.release()
	if lock.running {
		if err := lock.stop(ctx); err != nil {
			return 0, err
		}
		pid = lock.record.PID
	}
	lock.record.Stopped, lock.record.Settings = true, nil
	return pid, dir.Write(lock.record)
}

// MakeWay clears the way for a daemon that a person starts: it stops one that
// was started on demand, and keeps clients from starting another until release
// is called, which may be done more than once.
func MakeWay(ctx context.Context, env config.Env) (release func(), err error) {
	// A config that cannot run is no reason to stop one that does.
	cfg, err := config.Load(drivers.All, env)
	if _, partial := errors.AsType[config.Mistakes](err); partial {
		kept, keptErr := rundir.LoadConfig(env)
		cfg, err = kept.Config, cmp.Or(keptErr, kept.Refused)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	lock, err := lockFolder(ctx, rundir.In(cfg.Dir))
	if err != nil {
		return nil, err
	}
	switch {
	case !lock.running:
	case lock.record.OnDemand:
		err = lock.stop(ctx)
	default:
		err = fmt.Errorf("a daemon already serves %s at %s (pid %d): end it with `mess-relay stop`, or set another MESS_DIR", cfg.Dir, lock.record.URL, lock.record.PID)
	}
	if err != nil {
		lock.release()
		return nil, err
	}
	return lock.release, nil
}
