package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Mistakes is the error of a config in which only tenants are wrong. It holds what is
// wrong with each, by name, and comes with a Config that has the others.
type Mistakes map[string]error

func (m Mistakes) Error() string {
	var lines []string
	for _, name := range names(m) {
		lines = append(lines, m[name].Error())
	}
	return strings.Join(lines, "\n")
}

// Loaded is a config that a daemon can run on, with the text that it came from.
type Loaded struct {
	Config
	Source Source
	// Mistakes names the tenants that have their last good settings in place of the
	// file's. One that never had any is left out of the Config.
	Mistakes Mistakes
}

// Names lists the file's tenants, even those that have never been right.
func (l Loaded) Names() []string {
	return slices.Compact(slices.Sorted(slices.Values(append(names(l.Tenants), names(l.Mistakes)...))))
}

// Implied is the tenant of a client that names none: the only one, else the default.
// A mistake must not change it, or requests would reach other people.
func (l Loaded) Implied() string {
	if all := l.Names(); len(all) == 1 {
		return all[0]
	}
	return DefaultTenant
}

// Outcome says what has become of a tenant with a mistake.
func (l Loaded) Outcome(tenant string) string {
	if _, kept := l.Tenants[tenant]; kept {
		return "the tenant has a mistake, and keeps its last good settings"
	}
	return "the tenant has a mistake, and is not served"
}

// Next returns what runs in place of l, given what Read has returned. After an error,
// l goes on whole.
func (l Loaded) Next(read Config, source Source, err error) (Loaded, error) {
	mistakes, partial := errors.AsType[Mistakes](err)
	switch {
	case err == nil:
		if err := source.Follows(l.Source); err != nil {
			return l, err
		}
		return Loaded{Config: read, Source: source}, nil
	// A file that is both wrong and shorter may have been cut off.
	case !partial, len(read.Tenants) == 0, l.losesSomething(read, mistakes):
		return l, err
	}

	next := Loaded{Config: read, Source: source, Mistakes: maps.Clone(mistakes)}
	next.Tenants, next.Source.Kept = maps.Clone(read.Tenants), map[string][]byte{}
	for queue := names(mistakes); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		delete(next.Tenants, name)
		next.Source.Kept[name] = nil
		kept, had := l.Tenants[name]
		if !had {
			continue
		}
		for _, other := range names(next.Tenants) {
			if kind := kept.sharesWith(next.Tenants[other]); kind != "" && next.Mistakes[other] == nil {
				next.Mistakes[other] = fmt.Errorf("%s: tenants.%s: a %s of it still belongs to the tenant %s; each needs its own", read.File, other, kind, name)
				queue = append(queue, other)
			}
		}
		next.Tenants[name], next.Source.Kept[name] = kept, l.Source.textOf(name)
	}
	return next, nil
}

// losesSomething reports whether a tenant, a connection or the public address is gone.
func (l Loaded) losesSomething(read Config, mistakes Mistakes) bool {
	for name := range l.Tenants {
		if _, stays := read.Tenants[name]; !stays && mistakes[name] == nil {
			return true
		}
	}
	for name, c := range l.Connections {
		if read.Connections[name].Type != c.Type {
			return true
		}
	}
	return l.PublicURL != "" && read.PublicURL == ""
}

// Resource is a channel, a folder or a repository, which no two tenants may share.
type Resource struct {
	Kind, ID string
	// Home is set for one server's side of a channel that it may share with others.
	Home Home
}

// Resources lists the tenant's.
func (t Tenant) Resources() []Resource {
	resources := []Resource{{Kind: "folder", ID: t.Folder}, {Kind: "repository", ID: strings.ToLower(t.GitHub.Repo)}}
	for _, name := range names(t.Channels) {
		channel := Resource{Kind: "channel", ID: t.Channels[name].ID}
		if c := t.Channels[name]; c.Shareable && c.Connection == t.Home.Connection {
			channel.Home = t.Home
		}
		resources = append(resources, channel)
	}
	return slices.DeleteFunc(resources, func(c Resource) bool { return c.ID == "" })
}

// sharesWith returns the kind of a Resource that both tenants have, or "".
func (t Tenant) sharesWith(other Tenant) (kind string) {
	theirs := other.Resources()
	for _, resource := range t.Resources() {
		if slices.Contains(theirs, resource) {
			kind = cmp.Or(kind, resource.Kind)
		}
	}
	return kind
}
