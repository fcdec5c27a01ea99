package relay

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"messrelay/config"
	"messrelay/relay/internal/outbox"
	"messrelay/relay/internal/tenant"
)

// serveForeign gives the webhooks of executors' profiles an outbox of their own,
// so that a changed file disturbs no chat. It is called with people.mu held. One
// that cannot be opened is taken from its executor, with a warning.
func (t *running) serveForeign(ctx context.Context, executors map[string]config.Executor) (warnings []string, err error) {
	last, next := t.Foreign(), map[string]*tenant.Destination{}
	for id, e := range executors {
		for name, w := range e.Webhooks {
			if !w.Foreign {
				continue
			}
			d := last[name]
			if d == nil || !reflect.DeepEqual(d.Config.Webhook, w) {
				var err error
				if d, err = t.NewDestination(name, id, config.Channel{Webhook: w}, nil); err != nil {
					warnings = append(warnings, err.Error())
					delete(e.Webhooks, name)
					continue
				}
			}
			next[name] = d
		}
	}
	if maps.Equal(last, next) || t.people.stopped {
		return warnings, nil
	}
	if t.people.outbox != nil {
		t.people.outbox.Stop()
	}
	if t.SetForeign(next); t.Standby() {
		return warnings, nil
	}
	t.people.outbox = outbox.New(t.Ledger, next)
	return warnings, t.people.outbox.Start(context.WithoutCancel(ctx), t.feed, outbox.Deaf{})
}

func (p *people) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped = true; p.outbox != nil {
		p.outbox.Stop()
	}
}

func (p *people) idle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.outbox == nil || p.outbox.Idle()
}

// peopleHealth tells of the executors' own webhooks, and what is wrong with their profiles.
func (t *running) peopleHealth() []Part {
	var parts []Part
	foreign := t.Foreign()
	for _, name := range slices.Sorted(maps.Keys(foreign)) {
		parts = append(parts, health(foreign[name]))
	}
	if warnings := t.people.complaints(); len(warnings) > 0 {
		parts = append(parts, Part{Name: "executors", Warnings: warnings})
	}
	return parts
}

func (p *people) complaints() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.warnings
}
