// Package directory says which tenants exist and what each has. The config file and the
// store both feed it, and the file wins. A mistake costs only the tenant that has it.
//
// file.go takes the config file, and stored.go has the tenants that are made by a call.
package directory

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/store"
)

// Snapshot is the directory at one moment. Nothing in it changes.
type Snapshot struct {
	// Config has every tenant that is served, the stored ones too.
	config.Config
	// FromFile is the part that the config file and the variables define.
	FromFile config.Loaded
	// Stopped says why each stored tenant that is not served is not.
	Stopped config.Mistakes
}

// Options are all required.
type Options struct {
	Store   store.Store
	Drivers channels.Drivers
	// Env is the daemon's. It gives a stored tenant its defaults, such as GitHub's address.
	Env config.Env
	Log *slog.Logger
	// Check tries a tenant's settings before they are stored.
	Check func(config.Tenant) error
	// Serve puts a Snapshot into effect, or changes nothing. If only some tenants are at
	// fault it returns config.Mistakes, and is then given one without their change.
	Serve func(Snapshot) error
}

// Directory holds the current Snapshot.
type Directory struct {
	Options
	current atomic.Pointer[Snapshot]

	// mu lets one change happen at a time, and guards stored.
	mu     sync.Mutex
	stored stored
}

// New makes a Directory with no tenants, which has yet to Start.
func New(o Options) *Directory {
	d := &Directory{Options: o}
	d.current.Store(&Snapshot{})
	return d
}

// Start reads the stored tenants and serves the first Snapshot. A tenant of the file that
// cannot be made is left out, as long as there is another.
func (d *Directory) Start(ctx context.Context, file config.Loaded) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	all, err := d.read(ctx)
	if err != nil {
		return err
	}
	file.Config = withTemplateSums(file.Config)
	all = d.parse(all, file.Config, stored{})
	for {
		err := d.serve(file, all)
		mistakes, partial := errors.AsType[config.Mistakes](err)
		if !partial || len(mistakes) >= len(file.Tenants)+len(all.tenants) {
			return err
		}
		maps.DeleteFunc(file.Tenants, func(name string, _ config.Tenant) bool { return mistakes[name] != nil })
		maps.Copy(mistakes, file.Mistakes)
		file.Mistakes = mistakes
	}
}

// Current never blocks.
func (d *Directory) Current() *Snapshot { return d.current.Load() }

// serve puts the file's tenants and the stored ones into effect. A stored tenant that
// cannot be served is stopped; the mistakes of the file's are returned.
func (d *Directory) serve(file config.Loaded, all stored) error {
	refused := config.Mistakes{}
	for {
		next := merge(file, all, refused)
		err := d.Serve(next)
		if err == nil {
			d.report(next)
			d.stored = all
			d.current.Store(&next)
			return nil
		}
		mistakes, _ := errors.AsType[config.Mistakes](err)
		before := len(refused)
		for name, mistake := range mistakes {
			if _, inFile := file.Tenants[name]; !inFile {
				refused[name] = mistake
			}
		}
		if len(refused) == before {
			return err
		}
	}
}

func merge(file config.Loaded, all stored, refused config.Mistakes) Snapshot {
	s := Snapshot{Config: file.Config, FromFile: file, Stopped: config.Mistakes{}}
	s.Tenants = map[string]config.Tenant{}
	maps.Copy(s.Tenants, file.Tenants)
	owners := ownersIn(file.Tenants)
	for _, name := range slices.Sorted(maps.Keys(all.tenants)) {
		t := all.tenants[name]
		err := errors.Join(t.mistake, refused[name], owners.refuse(name, t.parsed))
		if defines(file, name) {
			err = fmt.Errorf("%s defines a tenant of this name, which is served in its place", file.File)
		}
		if err != nil {
			s.Stopped[name] = err
			continue
		}
		owners.add(name, t.parsed)
		s.Tenants[name] = t.parsed
	}
	return s
}

// defines reports whether the file has a tenant, even one that has never been right.
func defines(file config.Loaded, name string) bool {
	_, served := file.Tenants[name]
	return served || file.Mistakes[name] != nil
}

// owners says which tenant has each channel, folder and repository.
type owners map[config.Resource]string

func ownersIn(tenants map[string]config.Tenant) owners {
	o := owners{}
	for name, t := range tenants {
		o.add(name, t)
	}
	return o
}

func (o owners) add(name string, t config.Tenant) {
	for _, resource := range t.Resources() {
		o[resource] = name
	}
}

// refuse does not name the other tenant, which is no business of this one's.
func (o owners) refuse(name string, t config.Tenant) error {
	for _, resource := range t.Resources() {
		if owner, taken := o[resource]; taken && owner != name {
			return fmt.Errorf("the %s %s already belongs to another tenant; each needs its own", resource.Kind, resource.ID)
		}
	}
	return nil
}

// report logs the stored tenants that have just been stopped.
func (d *Directory) report(next Snapshot) {
	for name, why := range next.Stopped {
		if was := d.Current().Stopped[name]; was == nil || was.Error() != why.Error() {
			d.Log.Error("a stored tenant is not served", "tenant", name, "error", why)
		}
	}
}
