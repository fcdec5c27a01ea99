package running

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"messrelay/mess"
	"messrelay/relay/internal/mirror"
)

// ownCapabilities reads the folder that the config names for them, if it does.
func (t *Tenant) ownCapabilities() mirror.Catalog {
	if t.Config.Capabilities == "" {
		return mirror.Catalog{}
	}
	return mirror.ReadCapabilities(t.Config.Capabilities)
}

// AwaitScans gives the mirrors a moment to read their catalogs.
func (t *Tenant) AwaitScans(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, CheckTimeout)
	defer cancel()
	for _, m := range t.Mirrors {
		m.AwaitScan(ctx)
	}
}

// FiledCapabilities returns what the files say, by id, and names those of the
// catalog that do not read. Those on disk outrank the repository's.
func (t *Tenant) FiledCapabilities() (_ map[string]mess.Capability, problems []string) {
	var listed []mess.Capability
	for _, m := range slices.Backward(t.Mirrors) {
		problems = append(problems, m.Catalog().Problems...)
		if m.Remote || t.Config.Capabilities == "" {
			listed = append(listed, m.Catalog().Capabilities...)
		}
	}
	capabilities, own := map[string]mess.Capability{}, t.ownCapabilities()
	for _, c := range append(listed, own.Capabilities...) {
		capabilities[c.ID] = c
	}
	return capabilities, append(problems, own.Problems...)
}

// KnownExecutors lists the executors by id, as routing sees them.
func (t *Tenant) KnownExecutors(ctx context.Context) ([]mess.Profile, error) {
	profiles, err := t.profiles(ctx)
	c, _ := t.Config.WithProfiles(profiles)
	var all []mess.Profile
	for _, id := range slices.Sorted(maps.Keys(c.Executors)) {
		e := c.Executors[id]
		all = append(all, mess.Profile{ID: id, Name: e.Name, Capabilities: e.Capabilities, MinPriority: e.MinPriority})
	}
	return all, err
}

// profiles lists by id the executors that are described outside the config file.
// Config items outrank the files on disk, and those the repository's.
func (t *Tenant) profiles(ctx context.Context) ([]mess.Profile, error) {
	profiles := map[string]mess.Profile{}
	for _, m := range slices.Backward(t.Mirrors) {
		for _, p := range m.Catalog().Executors {
			p.AddedBy = t.Config.GitHub.AddedBy
			profiles[p.ID] = p
		}
	}
	stored, err := t.Store.State(ctx, t.Name, ExecutorsPrefix)
	if err != nil {
		return nil, err
	}
	for _, data := range stored {
		p, err := t.readProfile(ctx, data)
		if err != nil {
			return nil, err
		}
		profiles[p.ID] = p
	}
	return slices.SortedFunc(maps.Values(profiles), func(a, b mess.Profile) int { return cmp.Compare(a.ID, b.ID) }), nil
}
