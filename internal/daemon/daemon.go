// Package daemon wires the store, the chats, the relay and the HTTP doors into
// the one process that owns a MESS_DIR.
//
// A new store is wired in adapters.go, a platform in package drivers, and
// a new door in doors.go.
package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/user"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/daemon/version"
	"messrelay/internal/drivers"
	"messrelay/internal/inbox"
	"messrelay/internal/metrics"
	"messrelay/internal/secret"
	"messrelay/internal/throttle"
	"messrelay/mcp"
	"messrelay/relay"
	"messrelay/relay/auth"
	"messrelay/relay/directory"
	"messrelay/relay/vault"
	"messrelay/store"
)

const (
	// lockTimeout outlasts a client that only looks whether the lock is free.
	lockTimeout = 2 * time.Second
	// stopTimeout is how long calls in flight get to finish.
	stopTimeout = 10 * time.Second
)

// Options are required, but for OnDemand.
type Options struct {
	Env config.Env
	// OnDemand marks a daemon that a client started. It exits when idle, and
	// clients may replace it.
	OnDemand bool
	Clock    clockwork.Clock
	Log      *slog.Logger
	// Ready is called once the daemon takes calls.
	Ready func()
}

type daemon struct {
	Options
	dir       rundir.Dir
	variables *variables
	store     store.Store
	// file is nil unless the store is in relay.db.
	file      *fileStore
	writes    writes
	readiness readiness
	vault     *vault.Vault
	directory *directory.Directory
	relay     *relay.Relay
	inbox     *inbox.Inbox
	mcp       *mcp.HTTP
	metrics   *metrics.Metrics
	visits    visits
	strangers *throttle.Limiter
	stop      context.CancelCauseFunc

	running atomic.Pointer[setup]
	// reloadProblem says why the config file is not what runs, or is nil.
	reloadProblem atomic.Pointer[string]

	// mu lets one of start, reload and shutdown happen at a time, and guards the rest.
	mu     sync.Mutex
	record rundir.Record
}

// Run serves until ctx ends, it is told to stop or, on demand, it has been idle.
func Run(ctx context.Context, opts Options) error {
	d := &daemon{Options: opts, variables: newVariables(opts.Env), writes: writes{clock: opts.Clock}}
	ctx, d.stop = context.WithCancelCause(ctx)

	// The watch begins before the first load, so that it misses no change. Its
	// reloads wait for the start, and are dropped if that fails.
	d.mu.Lock()
	started := sync.OnceFunc(d.mu.Unlock)
	defer func() { d.stop(nil); started() }()
	config.Watch(ctx, drivers.All, d.variables.get, func(c config.Config, source config.Source, err error) { d.reload(ctx, c, source, err) }, directory.TemplatesSum)
	loaded, err := rundir.LoadConfig(d.variables.get)
	if err != nil {
		return err
	}
	cfg := loaded.Config

	d.dir = rundir.In(cfg.Dir)
	unlock, err := d.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := d.newRecord(); err != nil {
		return err
	}
	open, err := listeners(cfg, d.Log)
	if err != nil {
		return err
	}
	for _, listener := range open {
		defer listener.Close()
	}
	if err := d.openStore(ctx, cfg); err != nil {
		return err
	}
	db := d.store
	local := auth.Local{Agent: secret.New(d.record.AgentToken), Owner: secret.New(d.record.OwnerToken), OwnerName: OwnerName()}
	if d.vault, err = vault.New(ctx, db, cfg); err != nil {
		return errors.Join(err, db.Close())
	}
	d.directory = directory.New(directory.Options{
		Store: db, Vault: d.vault, Drivers: drivers.All, Env: d.variables.get, Clock: d.Clock, Log: d.Log,
		Check: d.checkWebhooks, CheckRepository: d.checkRepository, Serve: d.apply, ServeStored: d.applyStored,
	})
	d.relay = relay.New(relay.Options{Store: db, Vault: d.vault, Clock: d.Clock, Log: d.Log, OnDemand: d.OnDemand, OpenWebhook: d.openWebhook, OpenDevice: drivers.OpenDevice, Local: local, Directory: d.directory})
	d.metrics = metrics.New(d.relay, db, d.Clock)
	defer d.metrics.Close()
	d.mcp = mcp.NewHTTP(mcp.HTTPOptions{Relay: d.relay, Version: version.Current.Version, PublicURL: d.publicURL, Clock: d.Clock, Log: d.Log})
	defer d.mcp.Close()

	defer func() { d.closeTrees(cmp.Or(d.running.Load(), &setup{}).mirrors, nil) }()

	d.record.URL = localURL(open[0])
	if err = d.directory.Start(ctx, loaded.Loaded); err == nil {
		err = d.publish()
	}
	if err != nil {
		d.relay.Close()
		return errors.Join(err, db.Close())
	}
	if d.reportMistakes(d.directory.Current().FromFile); loaded.Refused != nil {
		d.refuseConfig(loaded.Refused)
	}
	d.strangers = throttle.New(d.Clock, d.proxies)
	d.inbox = d.newInbox()
	rest, server := d.doors()
	started()
	return errors.Join(d.serve(ctx, rest, server, open), db.Close())
}

func (d *daemon) lock(ctx context.Context) (unlock func(), err error) {
	if err := d.dir.Make(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	unlock, err = d.dir.LockDaemon(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("a daemon already runs in %s: end it with `mess-relay stop`, or set another MESS_DIR", d.dir)
	}
	return unlock, err
}

func (d *daemon) newRecord() error {
	last, err := d.dir.Read()
	if err != nil {
		return err
	}
	d.record = rundir.Record{
		PID:        os.Getpid(),
		Build:      version.Current,
		OnDemand:   d.OnDemand,
		RunKey:     rand.Text(),
		AgentToken: cmp.Or(last.AgentToken, "mess_agent_"+rand.Text()),
		OwnerToken: cmp.Or(last.OwnerToken, "mess_owner_"+rand.Text()),
	}
	// Clients must not take a slow start on the last daemon's port for that daemon, frozen.
	last.URL, last.PID = "", d.record.PID
	return d.dir.Write(last)
}

func (d *daemon) openStore(ctx context.Context, cfg config.Config) error {
	db, err := OpenStore(ctx, cfg, d.Log)
	if err != nil {
		return err
	}
	d.store, err = db, d.dir.WriteStoreMark(rundir.StoreMark{ID: db.ID(), PostgreSQL: !cfg.Store.IsZero()})
	if err == nil && cfg.Store.IsZero() {
		d.file, err = watchFile(db, d.dir, d.stop)
		d.store = d.file
	}
	if err != nil {
		return errors.Join(err, db.Close())
	}
	d.store = d.writes.observe(d.store)
	return nil
}

// serve closes the relay before it returns.
func (d *daemon) serve(ctx context.Context, rest *api.Server, server *http.Server, open []net.Listener) error {
	failed := make(chan error, len(open))
	for _, listener := range open {
		go func() { failed <- server.Serve(listener) }()
	}
	for _, secure := range open[1:] {
		d.Log.Info("serving HTTPS", "address", secure.Addr().String())
	}
	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { d.directory.Follow(ctx) })
	background.Go(func() { d.inbox.Run(ctx) })
	background.Go(func() { d.supervise(ctx) })
	d.Log.Info("listening", "url", localURL(open[0]), "dir", d.dir, "version", version.Current.Version, "pid", os.Getpid())
	d.Ready()

	var err error
	select {
	case err = <-failed:
		d.stop(err)
	case <-ctx.Done():
		// Before any stream ends, so that no client takes this for a crash.
		d.markStopped()
	}
	d.Log.Info("stopping", "why", context.Cause(ctx))
	rest.Drain()
	d.relay.Drain()
	defer d.relay.Close()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		d.Log.Warn("cutting off calls that have not finished")
		err = errors.Join(err, server.Close())
	}
	return err
}

func (d *daemon) markStopped() {
	d.mu.Lock()
	defer d.mu.Unlock()
	// A folder that was removed and made again belongs to another daemon.
	if now, err := d.dir.Read(); err != nil || (now.RunKey != d.record.RunKey && now.RunKey != "") {
		return
	}
	d.record.Stopped = true
	if err := d.dir.Write(d.record); err != nil {
		d.Log.Warn("could not record the stop", "error", err)
	}
}

// OwnerName is who the person at this machine is to the relay.
func OwnerName() string {
	me, err := user.Current()
	if err != nil {
		return "owner"
	}
	// Windows puts the domain first.
	return me.Username[strings.LastIndex(me.Username, `\`)+1:]
}
