package launch

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"messrelay/internal/api"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/secret"
	"messrelay/mess"
)

// searchTimeout bounds the whole of finding, stopping or replacing a daemon. It is
// less than the minute after which MCP clients drop a call.
const searchTimeout = 45 * time.Second

var errStopped = errors.New("the daemon was stopped")

// local finds the daemon of a MESS_DIR.
type local struct {
	Options
	messDir string
	dir     rundir.Dir
	as      api.ClientOptions

	current  atomic.Pointer[api.Client]
	searches singleflight.Group

	// mu is held through a search, and guards the rest.
	mu sync.Mutex
	// hadTurn is set once this client has had a daemon to its liking. From then on
	// others' tuning and tokens stand, so that no two clients fight.
	hadTurn bool
	// failed is why a replacement did not start. A working daemon is not stopped
	// for it twice.
	failed error
	// refusedBy is the RunKey of the daemon whose settings last refused this client.
	refusedBy string
	refusal   error
	closed    bool
}

func newLocal(messDir string, as api.ClientOptions, opts Options) *local {
	return &local{Options: opts, messDir: messDir, dir: rundir.In(messDir), as: as}
}

func (l *local) find(ctx context.Context, revive bool) (*api.Client, error) {
	if client := l.current.Load(); client != nil {
		return client, nil
	}
	// The search outlives a caller who gives up: it may be half-way through a restart.
	search := l.searches.DoChan(strconv.FormatBool(revive), func() (any, error) { return l.search(revive) })
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case found := <-search:
		return found.Val.(*api.Client), found.Err
	}
}

func (l *local) lost(client *api.Client) {
	l.current.CompareAndSwap(client, nil)
	client.Close()
}

func (l *local) frozen(ctx context.Context, client *api.Client) error {
	if !errors.Is(ping(ctx, client, pingTimeout), errFrozen) {
		return nil
	}
	record, _ := l.dir.Read() // Without it, only the process ID is missing.
	return frozen(record.PID)
}

func (l *local) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if client := l.current.Swap(nil); client != nil {
		client.Close()
	}
}

func (l *local) search(revive bool) (*api.Client, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, errors.New("the client is closed")
	}
	if client := l.current.Load(); client != nil {
		return client, nil
	}
	// A refusal may have cost a call to a chat, and Follow would ask again for ever.
	if last, _ := l.dir.Read(); !revive && l.refusal != nil && last.RunKey == l.refusedBy && !last.Stopped {
		return nil, l.refusal
	}
	ctx, cancel := context.WithTimeout(context.Background(), searchTimeout)
	defer cancel()
	record, err := l.ensure(ctx, (revive || !l.hadTurn) && !l.LeavesStopped)
	if errors.Is(err, errStopped) {
		return nil, err
	}
	if err != nil {
		return nil, mess.Refuse(mess.Unavailable, "%v", err)
	}

	as := l.as
	as.URL, as.RunKey, as.Token = record.URL, secret.New(record.RunKey), secret.New(record.AgentToken)
	if l.Owner {
		as.Token = secret.New(record.OwnerToken)
	}
	client, err := api.NewClient(as)
	if err != nil {
		return nil, err
	}
	l.hadTurn = true
	l.current.Store(client)
	return client, nil
}

// ensure returns the record of a daemon that runs and suits this client.
func (l *local) ensure(ctx context.Context, revive bool) (rundir.Record, error) {
	// Mostly there is nothing to do, and no need for the lock.
	last, err := l.dir.Read()
	if err != nil {
		return last, err
	}
	if last.Stopped && !revive {
		return last, errStopped
	}
	if running, err := answers(ctx, l.dir, last); err != nil {
		return last, err
	} else if running {
		if p, err := l.plan(ctx, last, true); err != nil || p.why == "" {
			l.warnOf(p)
			l.refusedBy, l.refusal = last.RunKey, err
			return last, err
		}
	}

	lock, err := lockFolder(ctx, l.dir)
	if err != nil {
		return last, err
	}
	defer lock.release()
	last = lock.record
	if last.Stopped && !revive {
		return last, errStopped
	}
	p, err := l.plan(ctx, last, lock.running)
	switch l.warnOf(p); {
	case err != nil:
		return last, err
	case !lock.running:
		return l.start(ctx, last, p.settings)
	case p.why == "":
		return last, nil
	case l.failed != nil:
		return last, l.failed
	}
	return l.replace(ctx, lock, p)
}

func (l *local) warnOf(p plan) {
	if len(p.ignored) > 0 && !l.hadTurn {
		l.Log.Warn("the daemon keeps its own settings; `mess-relay doctor` compares them", "ignored", strings.Join(p.ignored, ", "))
	}
}

func (l *local) replace(ctx context.Context, lock *folderLock, p plan) (rundir.Record, error) {
	last := lock.record
	if _, err := l.load(p.settings); err != nil {
		return last, err
	}
	if err := lock.stop(ctx); err != nil {
		return last, err
	}
	next, err := l.start(ctx, last, p.settings)
	if err == nil {
		l.Log.Info("restarted the daemon", "because", p.why)
		return next, nil
	}
	l.failed = fmt.Errorf("%s, but %w", p.why, err)
	if _, err := l.start(ctx, last, last.Settings); err != nil {
		l.Log.Error("the daemon did not start with its old settings either", "error", err)
	}
	return last, l.failed
}
