package tenant

import (
	"slices"
	"strings"
)

// A destination has events in more channels than its config names: in a direct conversation,
// and where its cards went before the config changed. Only the replica that does its work
// finds those, and the one that receives the events must know them.

const channelsKey = "channels/"

// Channels lists all those that the destination's events are known to come from.
func (d *Destination) Channels() []string {
	d.channelsMu.Lock()
	defer d.channelsMu.Unlock()
	return slices.DeleteFunc(append(slices.Clone(d.otherChannels), d.Config.ID), func(id string) bool { return id == "" })
}

// NoteChannels adds to Channels.
func (d *Destination) NoteChannels(ids ...string) {
	d.channelsMu.Lock()
	known := len(d.otherChannels)
	for _, id := range ids {
		if id != "" && id != d.Config.ID && d.OneWay() == nil && !slices.Contains(d.otherChannels, id) {
			d.otherChannels = append(d.otherChannels, id)
		}
	}
	more := len(d.otherChannels) > known
	if len(d.otherChannels) > 0 && !d.tenant.Standby() {
		Share(d.tenant.Lease, d.tenant.Name, channelsKey+d.Name, d.otherChannels)
	}
	d.channelsMu.Unlock()
	if more && d.tenant.FoundChannel != nil {
		d.tenant.FoundChannel(d.tenant.Name)
	}
}

// InheritChannels takes what the tenant that this one replaces knew, and what other replicas do.
func (t *Tenant) InheritChannels(old *Tenant) {
	for name, d := range t.Destinations {
		if old != nil && old.Destinations[name] != nil && old.Destinations[name].Link.Name == d.Link.Name {
			d.NoteChannels(old.Destinations[name].Channels()...)
		}
		t.HearChannels(channelsKey + name)
	}
}

// HearChannels is for Cluster.WatchPins.
func (t *Tenant) HearChannels(key string) {
	if name, ours := strings.CutPrefix(key, channelsKey); ours && t.Destinations[name] != nil {
		t.Destinations[name].NoteChannels(Shared[[]string](t.Lease, t.Name, key)...)
	}
}
