package running

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"messrelay/config"
	"messrelay/mess"
	"messrelay/relay/auth"
	"messrelay/relay/internal/feed"
	"messrelay/relay/internal/mirror"
	"messrelay/relay/internal/outbox"
	"messrelay/relay/internal/tenant"
)

// people are the executors of files and config items, as routing last took them.
type people struct {
	mu       sync.Mutex
	profiles []mess.Profile
	// devices are the sign-ins that take notifications.
	devices     []auth.Pass
	deviceEnded feed.Signal
	warnings    []string
	// read is set once the mirrors have had their turn. Until then, a card that
	// waits for someone's morning would seem to have nobody to go to.
	read atomic.Bool
	// outbox serves their own webhooks and devices. It is nil until they have any.
	outbox  *outbox.Outbox
	stopped bool
}

// loadPeople routes by the executors that are known by now.
func (t *Tenant) loadPeople(ctx context.Context) error {
	t.people.mu.Lock()
	defer t.people.mu.Unlock()
	profiles, err := t.profiles(ctx)
	if err != nil {
		return err
	}
	sessions, err := t.Auth.Devices(ctx, t.Name)
	if err != nil || reflect.DeepEqual(profiles, t.people.profiles) && reflect.DeepEqual(sessions, t.people.devices) {
		return err
	}
	c, warnings := t.Config.WithProfiles(profiles)
	for _, p := range profiles {
		if p.Lost {
			warnings = append(warnings, "the notifications of "+p.ID+" were stored with another key; enter them again")
		}
	}
	devices, refused, err := t.openDevices(ctx, sessions, c.Executors)
	if err != nil {
		return err
	}
	unopened, err := t.serveForeign(ctx, c.Executors, devices)
	warnings = slices.Concat(warnings, refused, unopened)
	if len(sessions) < len(t.people.devices) {
		t.people.deviceEnded.Raise()
	}
	for _, warning := range warnings {
		if !slices.Contains(t.people.warnings, warning) {
			t.Log.Warn(warning)
		}
	}
	t.people.profiles, t.people.devices, t.people.warnings = profiles, sessions, warnings
	t.SetExecutors(c.Executors)
	if t.people.read.Load() && !t.Standby() {
		err = errors.Join(err, t.Reroute(ctx))
	}
	return err
}

func (t *Tenant) reloadPeople(ctx context.Context) {
	if err := t.loadPeople(ctx); err != nil && ctx.Err() == nil {
		t.Log.Error("cannot route by the executors' files", "error", err)
	}
}

// followPeople keeps routing in step with the mirrors' executors until ctx ends.
// It returns once their files have been read, or are slow to be.
func (t *Tenant) followPeople(ctx context.Context) {
	t.AwaitScans(ctx)
	t.people.read.Store(true)
	for _, m := range t.Mirrors {
		t.life.working.Go(func() {
			for seen := (mirror.Catalog{}); ctx.Err() == nil; {
				seen = m.AwaitExecutors(ctx, seen)
				t.reloadPeople(ctx)
			}
		})
	}
	t.reloadPeople(ctx)
}

// serveForeign gives devices and the webhooks of executors' profiles an outbox of their own,
// so that a changed file disturbs no chat. It is called with people.mu held. One
// that cannot be opened is taken from its executor, with a warning.
func (t *Tenant) serveForeign(ctx context.Context, executors map[string]config.Executor, devices map[string]*tenant.Destination) (warnings []string, err error) {
	last, next := t.Foreign(), devices
	for id, e := range executors {
		for name, w := range e.Webhooks {
			// Those in the tenant's own settings have a destination already.
			if t.Destinations[name] != nil {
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
	t.people.outbox = outbox.New(t.Planner, next)
	return warnings, t.people.outbox.Start(context.WithoutCancel(ctx), t.Feed, outbox.Deaf{})
}

func (p *people) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped = true; p.outbox != nil {
		p.outbox.Stop()
	}
}

func (p *people) hasDevices() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.devices) > 0
}

func (p *people) idle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.outbox == nil || p.outbox.Idle()
}

// PeopleWarnings says what could not be used of the executors' profiles.
func (t *Tenant) PeopleWarnings() []string {
	t.people.mu.Lock()
	defer t.people.mu.Unlock()
	return t.people.warnings
}
