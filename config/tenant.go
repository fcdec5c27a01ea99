package config

import (
	"maps"
	"slices"
	"time"
)

var (
	tenantKeys = append([]string{
		"channels", "executors", "routes", "timezone", "templates", "limits", "folder", "capabilities",
		"github", "announce_imported", "share_threads", "approval", "prompts", "retention", "allow_private_webhooks",
	}, timingKeys...)
	limitKeys = []string{"attachment", "storage", "open_threads", "open_per_agent", "writes_per_minute", "reads_per_minute", "waits"}
)

func newTenant() Tenant {
	return Tenant{
		Channels:         map[string]Channel{},
		Executors:        map[string]Executor{},
		Zone:             time.Local,
		Limits:           Limits{Attachment: 50 << 20, Storage: 10 << 30, OpenThreads: 10_000, OpenPerAgent: 500, WritesPerMinute: 120, ReadsPerMinute: 1200, Waits: 256},
		AnnounceImported: true,
	}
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

	limits := keys.get("limits").section(limitKeys)
	t.Limits.Attachment = read(limits.get("attachment"), t.Limits.Attachment, parseSize)
	t.Limits.Storage = read(limits.get("storage"), t.Limits.Storage, parseSize)
	t.Limits.OpenThreads = read(limits.get("open_threads"), t.Limits.OpenThreads, parseCount)
	t.Limits.OpenPerAgent = read(limits.get("open_per_agent"), t.Limits.OpenPerAgent, parseCount)
	t.Limits.WritesPerMinute = read(limits.get("writes_per_minute"), t.Limits.WritesPerMinute, parseCount)
	t.Limits.ReadsPerMinute = read(limits.get("reads_per_minute"), t.Limits.ReadsPerMinute, parseCount)
	t.Limits.Waits = read(limits.get("waits"), t.Limits.Waits, parseCount)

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
