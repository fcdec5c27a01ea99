package directory

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/store"
)

// Stored tenants are state entries of a tenant whose name no real one can have, so a
// backup carries them.
const (
	reserved store.Tenant = "_directory"
	// tenantPrefix and a name is the key of that tenant's settings.
	tenantPrefix = "tenant/"
	// versionKey gets a new value with each change.
	versionKey = "version"
)

// stored is the store's tenants at one version.
type stored struct {
	version string
	tenants map[string]storedTenant
}

type storedTenant struct {
	settings string
	parsed   config.Tenant
	mistake  error
}

// read returns tenants that have yet to be parsed.
func (d *Directory) read(ctx context.Context) (stored, error) {
	state, err := d.Store.State(ctx, reserved, "")
	all := stored{version: string(state[versionKey]), tenants: map[string]storedTenant{}}
	for key, settings := range state {
		if name, ok := strings.CutPrefix(key, tenantPrefix); ok {
			all.tenants[name] = storedTenant{settings: string(settings)}
		}
	}
	return all, err
}

// parse checks the tenants against a config. Those that known has are taken from it.
func (d *Directory) parse(s stored, host config.Config, known stored) stored {
	all := stored{version: s.version, tenants: map[string]storedTenant{}}
	for name, t := range s.tenants {
		if same := known.tenants[name]; same.settings == t.settings {
			t = same
		} else {
			t.parsed, t.mistake = config.ParseStored(d.Drivers, d.Env, host, name, t.settings)
		}
		all.tenants[name] = t
	}
	return all
}

// refresh serves what the store has now. The caller holds mu.
func (d *Directory) refresh(ctx context.Context) error {
	state, err := d.Store.State(ctx, reserved, versionKey)
	if err != nil || string(state[versionKey]) == d.stored.version {
		return err
	}
	all, err := d.read(ctx)
	if err != nil {
		return err
	}
	file := d.Current().FromFile
	return d.serve(file, d.parse(all, file.Config, d.stored))
}

// followPause is real time, as the replicas share no clock that a test could move.
const followPause = 500 * time.Millisecond

// Follow serves the changes that other replicas make, until ctx ends. It returns at once
// if there can be no others.
func (d *Directory) Follow(ctx context.Context) {
	for _, shared := d.Store.(store.Cluster); shared; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(followPause):
		}
		d.mu.Lock()
		err := d.refresh(ctx)
		d.mu.Unlock()
		if err != nil {
			d.Log.Debug("cannot read the stored tenants", "error", err)
		}
	}
}

var errOvertaken = errors.New("another replica has changed the directory")

// write stores a tenant's settings, or with nil removes them, and serves the result. check
// sees the directory exactly as it stands at the commit, whatever other replicas do.
func (d *Directory) write(ctx context.Context, name string, settings []byte, check func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for err := errOvertaken; ; {
		if !errors.Is(err, errOvertaken) {
			if err == nil {
				d.Log.Info("changed a stored tenant", "tenant", name, "removed", settings == nil)
			}
			// What is stored must be served, even if the caller has gone.
			return cmp.Or(err, d.refresh(context.WithoutCancel(ctx)))
		}
		if err := d.refresh(ctx); err != nil {
			return err
		}
		if err := check(); err != nil {
			return err
		}
		checked, next := d.stored.version, []byte(rand.Text())
		_, err = d.Store.Commit(ctx, reserved, store.Write{StateKeys: []string{versionKey}, Decide: func(s store.Snapshot) (store.Change, error) {
			if string(s.State[versionKey]) != checked {
				return store.Change{}, errOvertaken
			}
			return store.Change{State: map[string][]byte{tenantPrefix + name: settings, versionKey: next}}, nil
		}})
	}
}

// MayPurge refuses to have the data erased of a tenant that is still in the store's directory.
func MayPurge(ctx context.Context, db store.Store, name store.Tenant) error {
	key := tenantPrefix + string(name)
	state, err := db.State(ctx, reserved, key)
	switch {
	case name == reserved:
		return mess.Refuse(mess.NotFound, "the store holds nothing of a tenant %q; check the name", name)
	case state[key] != nil:
		return mess.Refuse(mess.Forbidden, "the tenant %s still exists; run `mess-relay tenant remove %s` first", name, name)
	}
	return err
}
