package directory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"messrelay/config"
	"messrelay/internal/plaintext"
	"messrelay/mess"
)

// Definition is a tenant to keep in the store.
type Definition struct {
	Name string `json:"name" op:"tenant"`
	// Settings is YAML or JSON with the keys of a tenant in the config file, or empty.
	Settings string `json:"settings,omitempty"`
}

// Entry describes a tenant to the operator. It holds no secret.
type Entry struct {
	Name   string `json:"name"`
	Source Source `json:"source"`
	// Served is false for a tenant that takes no calls. Its Problem says why.
	Served    bool     `json:"served"`
	Channels  []string `json:"channels"`
	Executors []string `json:"executors"`
	// Problem, for a tenant that is served, is why it has its last good settings.
	Problem string        `json:"problem,omitempty"`
	Limits  config.Limits `json:"limits,omitzero"`

	// These are as in a stored tenant's Record.
	Created    time.Time   `json:"created,omitzero"`
	Home       config.Home `json:"home,omitzero"`
	Title      string      `json:"title,omitempty"`
	Suspension Suspension  `json:"suspension,omitzero"`
	// Settings are given for one that is not served, as no call can then read them to mend them.
	Settings *config.Settings `json:"settings,omitempty"`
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
		entries = append(entries, Entry{
			Name: name, Source: InFile, Served: served, Problem: text(file.Mistakes[name]),
			Channels: names(t.Channels), Executors: names(t.Executors), Limits: t.Limits,
		})
	}
	for _, name := range names(d.tenants) {
		if t := d.tenants[name]; t.exists() {
			entries = append(entries, t.entry(t.stopped))
		}
	}
	return entries, nil
}

func (r Record) entry(stopped error) Entry {
	e := Entry{
		Name: r.Name, Source: InStore, Served: stopped == nil, Problem: text(stopped),
		Channels: names(r.Settings.Channels), Executors: names(r.Settings.Executors), Limits: r.Limits,
		Created: r.Created, Home: r.Home, Title: r.Title, Suspension: r.Suspension,
	}
	if stopped != nil {
		e.Settings = &r.Settings
	}
	return e
}

// entry describes a tenant that has just been stored.
func (d *Directory) entry(r Record, err error) (Entry, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if t := d.tenants[r.Name]; err == nil && t != nil {
		return r.entry(t.stopped), nil
	}
	return Entry{}, err
}

// Create stores a new tenant for the operator. This replica serves it by the time that it returns.
func (d *Directory) Create(ctx context.Context, def Definition) (Entry, error) {
	name, r := tenantName(def.Name), Record{}
	err := d.write(ctx, name, func(old *stored) (_ *Record, err error) {
		switch {
		case defines(d.Current().FromFile, name):
			return nil, readOnly(d.Current(), name)
		case old.exists():
			return nil, mess.Refuse(mess.Invalid, "there is a tenant %s already; choose another name, or change it with `mess-relay tenant update`", name)
		}
		if r, err = d.begin(ctx, name, old, false); err != nil {
			return nil, err
		}
		r.Limits = config.DefaultLimits
		return &r, d.change(ctx, &r, Change{Settings: def.Settings})
	})
	return d.entry(r, err)
}

// Update replaces all of a stored tenant's settings for the operator.
func (d *Directory) Update(ctx context.Context, def Definition) (Entry, error) {
	if strings.TrimSpace(def.Settings) == "" {
		return Entry{}, mess.Refuse(mess.Invalid, "the settings are missing; to have none, give {}")
	}
	return d.entry(d.Change(ctx, tenantName(def.Name), Change{Settings: def.Settings}))
}

// Limit changes the quotas that limits has, in YAML or JSON as under the key of that name.
func (d *Directory) Limit(ctx context.Context, name, limits string) (Entry, error) {
	return d.entry(d.update(ctx, tenantName(name), func(r *Record) (err error) {
		r.Limits, err = r.Limits.With(limits)
		return invalid(err)
	}))
}

// Suspend stops a tenant's work until Resume. Its callers are told the reason.
func (d *Directory) Suspend(ctx context.Context, name, reason string) (Entry, error) {
	return d.entry(d.update(ctx, tenantName(name), func(r *Record) error {
		r.Suspension.Reason = cmp.Or(strings.TrimSpace(plaintext.Line(reason)), "no reason was given")
		return nil
	}))
}

// Resume ends a suspension of either kind, and so calls off an erasure.
func (d *Directory) Resume(ctx context.Context, name string) (Entry, error) {
	return d.entry(d.update(ctx, tenantName(name), func(r *Record) error {
		r.Suspension = Suspension{}
		return nil
	}))
}

func tenantName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

func names[T any](m map[string]T) []string {
	return append([]string{}, slices.Sorted(maps.Keys(m))...)
}

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
