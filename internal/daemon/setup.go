package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/drivers"
	"messrelay/relay"
	"messrelay/relay/directory"
	"messrelay/relay/vault"
	"messrelay/store"
)

// setup is the file's config, and the adapters made from it and from the stored tenants. It never changes.
type setup struct {
	config      config.Config
	connections map[string]relay.Connection
	mirrors     mirrors
}

// apply puts a snapshot of the directory into effect, or changes nothing.
func (d *daemon) apply(snapshot directory.Snapshot) error {
	cfg := snapshot.Config
	if err := vault.CheckSignup(cfg); err != nil {
		return err
	}
	next := &setup{config: snapshot.FromFile.Config, mirrors: mirrors{}, connections: map[string]relay.Connection{}}
	last := cmp.Or(d.running.Load(), &setup{})
	for name, c := range cfg.Connections {
		if was, known := last.config.Connections[name]; known && was.Equal(c) {
			next.connections[name] = last.connections[name]
			continue
		}
		platform, err := drivers.Open(c, channels.Runtime{
			Clock: d.Clock, Log: d.Log.With("connection", name), Vault: d.vault.Shelf(name), Servers: d.relay.Signup.EventsOf(name),
		})
		if err != nil {
			return fmt.Errorf("connection %s: %w", name, err)
		}
		next.connections[name] = relay.Connection{Type: c.Type, Platform: platform}
	}
	for name := range next.config.Tenants {
		if err := d.metrics.Track(context.Background(), store.Tenant(name)); err != nil {
			d.Log.Warn("the metrics leave out requests that are open already", "tenant", name, "error", err)
		}
	}
	tenants := map[string]*config.Tenant{}
	for name, t := range cfg.Tenants {
		tenants[name] = &t
	}
	return d.switchTo(next, last, tenants, func(trees map[string]relay.Trees) error {
		return d.relay.Configure(relay.Setup{
			Tenants: cfg.Tenants, Implied: snapshot.FromFile.Implied(), Mistakes: snapshot.FromFile.Mistakes,
			Connections: next.connections, Trees: trees, PublicURL: cfg.PublicURL,
		})
	})
}

// applyStored puts the change of some stored tenants into effect.
func (d *daemon) applyStored(changed map[string]*config.Tenant) error {
	last := d.running.Load()
	next := &setup{config: last.config, connections: last.connections, mirrors: maps.Clone(last.mirrors)}
	return d.switchTo(next, last, changed, func(trees map[string]relay.Trees) error { return d.relay.Change(changed, trees) })
}

// switchTo opens the trees of some tenants and has them served. If all goes well, next is what runs.
func (d *daemon) switchTo(next, last *setup, tenants map[string]*config.Tenant, serve func(map[string]relay.Trees) error) error {
	trees, err := d.openTrees(tenants, next.mirrors, last.mirrors)
	if err == nil {
		err = serve(trees)
	}
	if err != nil {
		d.closeTrees(next.mirrors, last.mirrors)
		return err
	}
	d.running.Store(next)
	d.closeTrees(last.mirrors, next.mirrors)
	return nil
}

func (d *daemon) openWebhook(w config.Webhook) (channels.OneWay, error) {
	return drivers.OpenWebhook(w, d.Clock)
}

// checkWebhooks finds the mistakes in a tenant's webhooks that only their adapters know of.
func (d *daemon) checkWebhooks(t config.Tenant) error {
	for name, w := range t.Webhooks() {
		if _, err := d.openWebhook(w); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// publish tells local clients where the daemon is and how it was set up.
func (d *daemon) publish() error {
	d.record.Settings = d.variables.all()
	return errors.Join(d.dir.KeepConfig(d.directory.Current().FromFile.Source), d.dir.Write(d.record))
}
