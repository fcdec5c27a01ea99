package directory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"messrelay/config"
	"messrelay/mess"
)

// Definition is a tenant to keep in the store.
type Definition struct {
	Name string `json:"name"`
	// Settings is YAML or JSON with the keys of a tenant in the config file, or empty.
	Settings string `json:"settings,omitempty"`
}

// Entry describes a tenant. It holds no secret.
type Entry struct {
	Name   string `json:"name"`
	Source Source `json:"source"`
	// Served is false for a tenant that takes no calls. Its Problem says why.
	Served    bool     `json:"served"`
	Channels  []string `json:"channels"`
	Executors []string `json:"executors"`
	// Problem, for a tenant that is served, is why it has its last good settings.
	Problem string `json:"problem,omitempty"`
}

// Source is where a tenant is defined.
type Source string

// The sources. The variables count as the file.
const (
	InFile  Source = "file"
	InStore Source = "store"
)

// List returns the file's tenants and then the stored ones, each by name.
func (d *Directory) List(ctx context.Context) ([]Entry, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.refresh(ctx); err != nil {
		return nil, err
	}
	file, entries := d.Current().FromFile, []Entry{}
	for _, name := range file.Names() {
		t, served := file.Tenants[name]
		entries = append(entries, newEntry(name, InFile, t, served, file.Mistakes[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(d.stored.tenants)) {
		entries = append(entries, d.Current().storedEntry(name))
	}
	return entries, nil
}

func (s *Snapshot) storedEntry(name string) Entry {
	if why := s.Stopped[name]; why != nil {
		return newEntry(name, InStore, config.Tenant{}, false, why)
	}
	return newEntry(name, InStore, s.Tenants[name], true, nil)
}

func newEntry(name string, source Source, t config.Tenant, served bool, problem error) Entry {
	e := Entry{
		Name: name, Source: source, Served: served,
		Channels:  append([]string{}, slices.Sorted(maps.Keys(t.Channels))...),
		Executors: append([]string{}, slices.Sorted(maps.Keys(t.Executors))...),
	}
	if problem != nil {
		e.Problem = problem.Error()
	}
	return e
}

// Create stores a new tenant, which this replica serves by the time that it returns.
func (d *Directory) Create(ctx context.Context, def Definition) (Entry, error) {
	return d.put(ctx, def, func(name string) error {
		if _, exists := d.stored.tenants[name]; exists {
			return mess.Refuse(mess.Invalid, "there is a tenant %s already; choose another name, or change it with `mess-relay tenant update`", name)
		}
		return nil
	})
}

// Update replaces all of a stored tenant's settings.
func (d *Directory) Update(ctx context.Context, def Definition) (Entry, error) {
	if strings.TrimSpace(def.Settings) == "" {
		return Entry{}, mess.Refuse(mess.Invalid, "the settings are missing; to have none, give {}")
	}
	return d.put(ctx, def, d.mustBeStored)
}

func (d *Directory) put(ctx context.Context, def Definition, mayPut func(name string) error) (Entry, error) {
	// An empty value would read as no entry.
	name, settings := tenantName(def.Name), cmp.Or(def.Settings, "{}")
	err := d.write(ctx, name, []byte(settings), func() error {
		now := d.Current()
		if defines(now.FromFile, name) {
			return readOnly(now, name)
		}
		if err := mayPut(name); err != nil {
			return err
		}
		t, err := config.ParseStored(d.Drivers, d.Env, now.FromFile.Config, name, settings)
		if err == nil {
			err = cmp.Or(ownersIn(now.Tenants).refuse(name, t), d.Check(t))
		}
		if err != nil {
			return mess.Refuse(mess.Invalid, "%v", err)
		}
		return nil
	})
	if err != nil {
		return Entry{}, err
	}
	return d.Current().storedEntry(name), nil
}

// Remove stops a stored tenant and forgets its settings. Its threads, files and tokens stay
// in the store until they are purged, and a tenant of the same name gets them back.
func (d *Directory) Remove(ctx context.Context, name string) (removed string, err error) {
	name = tenantName(name)
	return name, d.write(ctx, name, nil, func() error { return d.mustBeStored(name) })
}

func (d *Directory) mustBeStored(name string) error {
	switch _, exists := d.stored.tenants[name]; {
	case exists:
		return nil
	case defines(d.Current().FromFile, name):
		return readOnly(d.Current(), name)
	}
	return mess.Refuse(mess.NotFound, "there is no tenant %.64q; `mess-relay tenant list` shows them", name)
}

func readOnly(s *Snapshot, name string) error {
	return mess.Refuse(mess.Forbidden, "the tenant %s comes from the config, so it can be changed only in %s", name, s.File)
}

func tenantName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }
