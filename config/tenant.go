package config

import (
	"maps"
	"slices"
	"time"
)

var tenantKeys = append([]string{
	"channels", "executors", "routes", "timezone", "templates", "limits", "folder", "capabilities",
	"github", "announce_imported", "share_threads", "members_grant_apps", "approval", "prompts", "retention", "allow_private_webhooks",
}, timingKeys...)

func newTenant() Tenant {
	return Tenant{
		Channels:         map[string]Channel{},
		Executors:        map[string]Executor{},
		Zone:             time.Local,
		Limits:           DefaultLimits,
		AnnounceImported: true,
	}
}

// ReadOnly says why a tenant that is not stored cannot be changed by a call, and how it can.
func (t Tenant) ReadOnly() string {
	if t.FromVariables {
		// Once the file defines it, the variables count for nothing.
		return "this tenant has only the defaults and the relay's variables; to change it, first run `mess-relay init`, which moves them into the config file"
	}
	return "this tenant is defined in the relay's config file, so only the operator can change it, and only there"
}

func (l *loader) tenant(name string, s setting) Tenant {
	keys, t := s.section(tenantKeys), newTenant()
	t.Zone = read(keys.get("timezone"), t.Zone, parseZone)
	t.Templates = keys.get("templates").path()
	t.Capabilities = keys.get("capabilities").path()
	t.AnnounceImported = keys.get("announce_imported").flag(t.AnnounceImported)
	t.Retention = read(keys.get("retention"), 0, parseRetention)
	t.AllowPrivateWebhooks = keys.get("allow_private_webhooks").operatorOnly("a private address").networks()
	t.GitHub = l.github(keys.get("github"))

	if l.stored != nil {
		t.Limits = l.stored.Limits
	}
	t.Limits = keys.get("limits").limits(t.Limits)

	folder := keys.get("folder")
	switch t.Folder = folder.path(); {
	case t.Folder != "" && t.GitHub.Only:
		folder.fail("github.only keeps no folder; remove one of the two")
	case t.Folder == "" && name == DefaultTenant:
		l.mirrorToDir(&t, s)
	default:
		l.own(folder, "folder", t.Folder)
	}

	for name, s := range keys.get("channels").named() {
		t.Channels[name] = l.channel(s, t)
	}
	for name, s := range keys.get("executors").named() {
		if _, taken := t.Channels[name]; taken {
			s.fail("a channel has this name too, so a route could mean either; rename one")
		}
		t.Executors[name] = l.executor(name, s, t)
	}
	t.Timing = keys.timing(Timing{})
	for _, s := range keys.get("routes").list() {
		t.Routes = append(t.Routes, route(s, t))
	}
	t.ShareThreads, t.Approval = keys.get("share_threads").flag(false), approval(keys.get("approval"), t)
	t.MembersGrantApps = keys.get("members_grant_apps").flag(false)
	t.Prompts = prompts(keys.get("prompts"), t)
	return t
}

func names[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

func (l *loader) mirrorToDir(t *Tenant, s setting) {
	if !t.GitHub.Only {
		t.Folder = l.config.Dir
		l.own(s, "folder", t.Folder)
	}
}
