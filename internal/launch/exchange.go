// Package launch is the client's side of the daemon's life. It finds the daemon
// of a MESS_DIR or starts one, and hides its restarts from the caller.
//
// Exchange passes each operation to an api.Client, as often as retry.go says. local.go finds
// the daemon, plan.go and change.go say whether it may restart, lock.go stops it,
// and frozen.go notices one that hangs.
package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/store"
)

// Options say who is calling.
type Options struct {
	Env config.Env
	// Owner calls as the person at this machine, and otherwise as MESS_AGENT_ID.
	Owner bool
	// Name, for the Owner, replaces the user's name.
	Name string
	// AsAgent acts as an agent, whatever MESS_TOKEN could do.
	AsAgent bool
	Purpose Purpose
	// Connection continues another process's. By default the Exchange is a new one.
	Connection string
	// LeavesStopped fails where a call would start a daemon that was stopped on purpose.
	LeavesStopped bool
	// Log is told of restarts, and of variables that are ignored.
	Log *slog.Logger
}

// Purpose is what a client is for, which decides how much say it has in the daemon.
type Purpose int

// The purposes.
const (
	// Asks sends requests or notes, so the daemon's settings must agree with its own.
	Asks Purpose = iota
	// Acts changes what is there. It restarts only a daemon that is an older build.
	Acts
	// Reads restarts nothing.
	Reads
)

// Exchange is an ops.Conn that outlives any one daemon.
type Exchange struct {
	daemon finder
	// reached is set once a daemon has answered, so that one can be expected back.
	reached atomic.Bool
}

type finder interface {
	// find returns a client of the present daemon, which it may have to start.
	// Unless revive is set, one that was stopped on purpose gives errStopped.
	find(ctx context.Context, revive bool) (*api.Client, error)
	// lost says that a client's daemon has gone.
	lost(*api.Client)
	// frozen pings a client's daemon, and fails only if that hangs.
	frozen(context.Context, *api.Client) error
	close()
}

// New makes no call and starts nothing.
func New(opts Options) (*Exchange, error) {
	client, err := config.LoadClient(opts.Env)
	if err != nil {
		return nil, err
	}
	as := api.ClientOptions{Tenant: store.Tenant(client.Tenant), Name: client.AgentID, Connection: cmp.Or(opts.Connection, rand.Text()), AsAgent: opts.AsAgent}
	if opts.Owner {
		as.Name = opts.Name
	}
	if client.URL == "" {
		return &Exchange{daemon: newLocal(client.Dir, as, opts)}, nil
	}
	as.URL, as.Token = client.URL, client.Token
	elsewhere, err := api.NewClient(as)
	if err != nil {
		return nil, err
	}
	return &Exchange{daemon: remote{elsewhere}}, nil
}

// remote is the daemon at MESS_URL, which someone else starts.
type remote struct{ client *api.Client }

func (r remote) find(context.Context, bool) (*api.Client, error) { return r.client, nil }
func (r remote) lost(*api.Client)                                {}
func (r remote) close()                                          { r.client.Close() }

// frozen allows for a slow network.
func (r remote) frozen(ctx context.Context, client *api.Client) error {
	if err := ping(ctx, client, 2*pingTimeout); errors.Is(err, errFrozen) {
		return fmt.Errorf("%w, or cut off: MESS_URL has not answered for %s; check on its machine", err, 2*pingTimeout)
	}
	return nil
}

// Connect finds or starts the daemon ahead of the first call.
func (e *Exchange) Connect(ctx context.Context) error {
	_, err := e.daemon.find(ctx, true)
	return err
}

// Close lets a start that is under way finish. The daemon goes on running.
func (e *Exchange) Close() { e.daemon.close() }
