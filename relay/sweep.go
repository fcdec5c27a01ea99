package relay

import (
	"time"

	"messrelay/relay/internal/retention"
	"messrelay/relay/internal/running"
)

// sweep removes what has had its time: hourly, and after each change of config. Tenants that
// nothing has needed for an hour go back to sleep.
func (r *Relay) sweep() {
	ticker := r.services.Clock.NewTicker(time.Hour)
	defer ticker.Stop()
	for hourly := false; ; {
		r.complain("cannot forget old keys", r.services.Store.Sweep(r.closing, r.services.Clock.Now()))
		r.purge(hourly)
		select {
		case <-ticker.Chan():
			hourly = true
			r.checkServers()
			r.whileOpen(func() { r.restart((*running.Tenant).Drowsy) })
		case <-r.configured:
			hourly = false
		case <-r.closing.Done():
			return
		}
	}
}

func (r *Relay) purge(sleepersToo bool) {
	emptier := false
	for _, name := range r.Tenants() {
		t := r.find(name)
		if t == nil || t.Standby() || !sleepersToo && t.MaySleep() && !t.Awake() {
			continue
		}
		t.Journal.Prune(r.closing, t.Name)
		r.complain("cannot end the unused MCP sessions of "+string(t.Name), r.endLapsedClients(r.closing, t.Name))
		r.complain("cannot purge the old prompts of "+string(t.Name), retention.PurgePrompts(r.closing, t.Planner))
		removed, err := retention.Purge(r.closing, t.Planner)
		r.complain("cannot purge the old threads of "+string(t.Name), err)
		emptier = emptier || removed
	}
	if emptier {
		r.complain("cannot give back the space of purged threads", r.services.Store.Compact(r.closing))
	}
}

func (r *Relay) complain(what string, err error) {
	if err != nil && r.closing.Err() == nil {
		r.services.Log.Error(what, "error", err)
	}
}
