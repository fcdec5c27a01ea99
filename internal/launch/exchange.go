// Package launch is the client's side of the daemon's life. It finds the daemon
// of a MESS_DIR or starts one, and hides its restarts from the caller.
//
// Each method of Exchange is that of api.Client, repeated by retry.go. local.go finds
// the daemon, plan.go and change.go say whether it may restart, charge.go stops it,
// and frozen.go notices one that hangs.
package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/mess"
	"messrelay/relay"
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

// Exchange is a relay.Exchange that outlives any one daemon.
type Exchange struct {
	daemon finder
	// reached is set once a daemon has answered, so that one can be expected back.
	reached atomic.Bool
}

var _ relay.Exchange = (*Exchange)(nil)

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
	as := api.ClientOptions{Tenant: store.Tenant(client.Tenant), Name: client.AgentID, Connection: rand.Text(), AsAgent: opts.AsAgent}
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

// Send implements relay.Exchange.
func (e *Exchange) Send(ctx context.Context, s relay.Sending) (relay.Receipt, error) {
	s.Key = cmp.Or(s.Key, rand.Text())
	return call(ctx, e, func(c *api.Client) (relay.Receipt, error) { return c.Send(ctx, s) })
}

// Act implements relay.Exchange.
func (e *Exchange) Act(ctx context.Context, a relay.Action) (relay.Outcome, error) {
	a.Key = cmp.Or(a.Key, rand.Text())
	return call(ctx, e, func(c *api.Client) (relay.Outcome, error) { return c.Act(ctx, a) })
}

// Get implements relay.Exchange.
func (e *Exchange) Get(ctx context.Context, l relay.Lookup) (relay.View, error) {
	return call(ctx, e, func(c *api.Client) (relay.View, error) { return c.Get(ctx, l) })
}

// List implements relay.Exchange.
func (e *Exchange) List(ctx context.Context, q relay.Query) (relay.Page, error) {
	return call(ctx, e, func(c *api.Client) (relay.Page, error) { return c.List(ctx, q) })
}

// Wait implements relay.Exchange. After a restart it waits for the time left.
func (e *Exchange) Wait(ctx context.Context, w relay.Wait) (relay.Waited, error) {
	return callWaiting(ctx, e, w.Timeout, func(c *api.Client, left time.Duration) (relay.Waited, error) {
		w.Timeout = left
		return c.Wait(ctx, w)
	})
}

// Upload implements relay.Exchange. Once part of content has been read, it can
// be sent again only if it is an io.Seeker.
func (e *Exchange) Upload(ctx context.Context, name string, content io.Reader) (mess.Attachment, error) {
	counted := &countedReader{Reader: content}
	return call(ctx, e, func(c *api.Client) (mess.Attachment, error) {
		if !counted.rewind() {
			return mess.Attachment{}, mess.Refuse(mess.Unavailable, "the daemon went away in the middle of %s: send it again", name)
		}
		return c.Upload(ctx, name, counted)
	})
}

type countedReader struct {
	io.Reader
	read int64
}

func (r *countedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.read += int64(n)
	return n, err
}

func (r *countedReader) rewind() bool {
	if seeker, ok := r.Reader.(io.Seeker); ok {
		if _, err := seeker.Seek(-r.read, io.SeekCurrent); err == nil {
			r.read = 0
		}
	}
	return r.read == 0
}

// Open implements relay.Exchange.
func (e *Exchange) Open(ctx context.Context, f relay.File) (io.ReadCloser, error) {
	return call(ctx, e, func(c *api.Client) (io.ReadCloser, error) { return c.Open(ctx, f) })
}

// Catalog implements relay.Exchange.
func (e *Exchange) Catalog(ctx context.Context) (relay.Catalog, error) {
	return call(ctx, e, func(c *api.Client) (relay.Catalog, error) { return c.Catalog(ctx) })
}

// Health implements relay.Exchange.
func (e *Exchange) Health(ctx context.Context) (relay.Health, error) {
	return call(ctx, e, func(c *api.Client) (relay.Health, error) { return c.Health(ctx) })
}
