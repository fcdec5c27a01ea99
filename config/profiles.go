package config

import (
	"cmp"
	"fmt"
	"maps"

	"messrelay/mess"
)

// WithProfiles returns the tenant with the executors that files and the API
// describe. What the config says of an executor outranks their profile, key by
// key. The warnings name what cannot be used.
func (t Tenant) WithProfiles(profiles []mess.Profile) (_ Tenant, warnings []string) {
	executors := map[string]Executor{}
	maps.Copy(executors, t.Executors)
	webhooks := len(t.Webhooks())
	for _, p := range profiles {
		warn := func(format string, args ...any) {
			warnings = append(warnings, fmt.Sprintf("executor %q: ", p.ID)+fmt.Sprintf(format, args...))
		}
		if _, taken := t.Channels[p.ID]; taken {
			warn("a channel has this name too, so nothing is routed to them; rename one")
			continue
		}
		e, configured := executors[p.ID]
		if !configured || e.Name == p.ID {
			e.Name = cmp.Or(p.Name, e.Name)
		}
		if e.Capabilities == nil {
			e.Capabilities = p.Capabilities
		}
		e.MinPriority = cmp.Or(e.MinPriority, p.MinPriority)
		if q := p.QuietHours; e.QuietHours.Start == e.QuietHours.End && q.Start != q.End {
			zone, err := parseZone(q.Zone)
			if err != nil {
				warn("quiet_hours.timezone %v; the tenant's is used until then", err)
			}
			e.QuietHours = QuietHours{Start: q.Start, End: q.End, Zone: cmp.Or(zone, t.Zone)}
		}
		if len(e.Webhooks) == 0 {
			for i, n := range p.Notifications {
				if w, err := t.notification(n); err != nil {
					warn("notification %d %v", i+1, err)
				} else if webhooks++; t.Stored && webhooks > maxStoredWebhooks {
					warn("the tenant may have %d webhooks; remove some", maxStoredWebhooks)
					break
				} else {
					w.AddedBy = p.AddedBy
					e.addWebhook(p.ID, w)
				}
			}
		}
		executors[p.ID] = e
	}
	t.Executors = executors
	return t, warnings
}
