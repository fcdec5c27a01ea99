// Package directory says which tenants exist and what each has. The config file and the
// store both feed it, and the file wins. A mistake costs only the tenant that has it, and
// a change of a stored tenant touches no other.
package directory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/jonboulle/clockwork"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/relay/vault"
	"messrelay/store"
)

// Snapshot is a config. Nothing in it changes.
type Snapshot struct {
	// Config has the file's tenants and, when it is passed to Serve, the stored ones too.
	config.Config
	// FromFile is the part that the config file and the variables define.
	FromFile config.Loaded
}

// Options are all required.
type Options struct {
	Store   store.Store
	Vault   *vault.Vault
	Drivers channels.Drivers
	// Env is the daemon's. It gives a stored tenant its defaults, such as GitHub's address.
	Env   config.Env
	Clock clockwork.Clock
	Log   *slog.Logger
	// Check tries a tenant's settings before they are stored.
	Check func(config.Tenant) error
	// CheckRepository refuses a token that cannot write to its repository.
	CheckRepository func(context.Context, config.GitHub) error
	// Serve puts a Snapshot into effect, or changes nothing. If only some tenants are at
	// fault it returns config.Mistakes, and is then given one without their change.
	Serve func(Snapshot) error
	// ServeStored does the same for some stored tenants alone. A nil one is to be stopped.
	ServeStored func(changed map[string]*config.Tenant) error
}

// Directory holds the file's config and the stored tenants.
type Directory struct {
	Options
	current atomic.Pointer[Snapshot]

	// mu lets one change happen at a time, and guards the rest.
	mu     sync.Mutex
	log    changeLog
	owners owners
	// waiting are the stored tenants of which another has a resource.
	waiting map[string]bool
	// reading is held too while tenants or homes change, so either lock is enough to read them.
	reading sync.RWMutex
	tenants map[string]*stored
	homes   map[config.Home]string
}

// stored is a Record as it was read. It never changes, but for stopped, which needs mu.
type stored struct {
	Record
	encoded []byte
	parsed  config.Tenant
	// mistake is in its settings. stopped is that, or any other reason why it is not served.
	mistake, stopped error
}

func (t *stored) exists() bool { return t != nil && t.Deleted.IsZero() }

// New makes a Directory with no tenants, which has yet to Start.
func New(o Options) *Directory {
	d := &Directory{Options: o, waiting: map[string]bool{}, tenants: map[string]*stored{}, homes: map[config.Home]string{}}
	d.current.Store(&Snapshot{})
	return d
}

// Start reads the stored tenants and serves them with the file's. A tenant of the file that
// cannot be made is left out, as long as there is another.
func (d *Directory) Start(ctx context.Context, file config.Loaded) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	log, all, err := d.readChanges(ctx, file.Config)
	if err != nil {
		return err
	}
	d.log, file.Config = log, withTemplateSums(file.Config)
	for {
		err := d.serveAll(file, all)
		mistakes, partial := errors.AsType[config.Mistakes](err)
		if !partial || len(mistakes) >= len(file.Tenants)+len(all) {
			return err
		}
		maps.DeleteFunc(file.Tenants, func(name string, _ config.Tenant) bool { return mistakes[name] != nil })
		maps.Copy(mistakes, file.Mistakes)
		file.Mistakes = mistakes
	}
}

// Current returns what the file defines. It never blocks.
func (d *Directory) Current() *Snapshot { return d.current.Load() }

// Platforms names the chats on which a person may have an account. A nil Directory has none.
func (d *Directory) Platforms() []string {
	if d == nil {
		return nil
	}
	return d.Drivers.Chats().Names()
}

// serveAll puts the file's tenants and all stored ones into effect. A stored tenant that
// cannot be served is stopped; the mistakes of the file's are returned.
func (d *Directory) serveAll(file config.Loaded, all map[string]*stored) error {
	taken := owners{}
	for name, t := range file.Tenants {
		taken.add(name, t)
	}
	err := d.admit(file, taken, all, func(served map[string]*config.Tenant) error {
		next := Snapshot{Config: file.Config, FromFile: file}
		next.Tenants = map[string]config.Tenant{}
		maps.Copy(next.Tenants, file.Tenants)
		for name, t := range served {
			if t != nil {
				next.Tenants[name] = *t
			}
		}
		return d.Serve(next)
	})
	if err == nil {
		d.owners = taken
		d.current.Store(&Snapshot{Config: file.Config, FromFile: file})
	}
	return err
}

// serveChanged puts some stored tenants into effect. A nil one has left the store.
func (d *Directory) serveChanged(changed map[string]*stored) error {
	for name := range d.waiting {
		if _, has := changed[name]; !has {
			changed[name] = d.tenants[name]
		}
	}
	for name := range changed {
		if old := d.tenants[name]; old.exists() && old.stopped == nil {
			d.owners.remove(old.parsed)
		}
	}
	return d.admit(d.Current().FromFile, d.owners, changed, d.ServeStored)
}

// admit serves those of some stored tenants that can be, gives them their resources, and
// keeps them all.
func (d *Directory) admit(file config.Loaded, taken owners, some map[string]*stored, serve func(map[string]*config.Tenant) error) error {
	served, stopped := map[string]*config.Tenant{}, config.Mistakes{}
	for _, name := range slices.Sorted(maps.Keys(some)) {
		t := some[name]
		if defines(file, name) {
			stopped[name] = fmt.Errorf("%s defines a tenant of this name, which is served in its place", file.File)
			continue
		}
		if served[name] = nil; !t.exists() {
			continue
		}
		if stopped[name] = cmp.Or(t.mistake, taken.refuse(name, t.parsed)); stopped[name] == nil {
			taken.add(name, t.parsed)
			served[name] = &t.parsed
		}
	}
	for err := serve(served); err != nil; err = serve(served) {
		mistakes, _ := errors.AsType[config.Mistakes](err)
		fewer := false
		for name, mistake := range mistakes {
			if t := served[name]; t != nil {
				taken.remove(*t)
				served[name], stopped[name], fewer = nil, mistake, true
			}
		}
		if !fewer {
			return err
		}
	}
	for name, t := range some {
		d.keep(name, t, stopped[name])
	}
	return nil
}

// keep makes a stored tenant the one that is read, or with nil forgets it.
func (d *Directory) keep(name string, t *stored, stopped error) {
	d.reading.Lock()
	defer d.reading.Unlock()
	var before error
	if old := d.tenants[name]; old != nil {
		if before = old.stopped; d.homes[old.Home] == name {
			delete(d.homes, old.Home)
		}
	}
	delete(d.tenants, name)
	if delete(d.waiting, name); t == nil {
		return
	}
	if d.tenants[name], t.stopped = t, stopped; t.Home != (config.Home{}) {
		d.homes[t.Home] = name
	}
	if errors.Is(stopped, errTaken) {
		d.waiting[name] = true
	}
	if stopped != nil && t.exists() && fmt.Sprint(before) != stopped.Error() {
		d.Log.Error("a stored tenant is not served", "tenant", name, "error", stopped)
	}
}

// defines reports whether the file has a tenant, even one that has never been right.
func defines(file config.Loaded, name string) bool {
	_, served := file.Tenants[name]
	return served || file.Mistakes[name] != nil
}

// owners says which tenant has each channel, folder and repository.
type owners map[config.Resource]string

func (o owners) add(name string, t config.Tenant) {
	for _, resource := range t.Resources() {
		o[resource] = name
	}
}

func (o owners) remove(t config.Tenant) {
	for _, resource := range t.Resources() {
		delete(o, resource)
	}
}

var errTaken = errors.New("already belongs to another tenant; each needs its own")

// refuse does not name the other tenant, which is no business of this one's.
func (o owners) refuse(name string, t config.Tenant) error {
	for _, resource := range t.Resources() {
		if owner, taken := o[resource]; taken && owner != name {
			return fmt.Errorf("the %s %s %w", resource.Kind, resource.ID, errTaken)
		}
	}
	return nil
}
