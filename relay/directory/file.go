package directory

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"messrelay/config"
	"messrelay/templates"
)

// Reload takes what config.Read has returned. A tenant with a mistake keeps its last good
// settings whole, and is named in the Snapshot. After an error, nothing has changed.
func (d *Directory) Reload(ctx context.Context, read config.Config, source config.Source, readErr error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	read = withTemplateSums(read)
	for {
		file, err := d.Current().FromFile.Next(read, source, readErr)
		if err != nil {
			return err
		}
		all, err := d.storedUnder(ctx, file.Config)
		if err == nil {
			err = d.serveAll(file, all)
		}

		// Some mistakes, such as those in templates, show only when a tenant is made.
		more, _ := errors.AsType[config.Mistakes](err)
		wrong := config.Mistakes{}
		maps.Copy(wrong, more)
		if maps.Copy(wrong, file.Mistakes); len(wrong) == len(file.Mistakes) {
			return err
		}
		maps.DeleteFunc(read.Tenants, func(name string, _ config.Tenant) bool { return wrong[name] != nil })
		readErr = wrong
	}
}

// storedUnder returns the stored tenants as they read with another config's connections.
func (d *Directory) storedUnder(ctx context.Context, host config.Config) (all map[string]*stored, err error) {
	all = maps.Clone(d.tenants)
	if maps.EqualFunc(host.Connections, d.Current().Connections, func(a, b config.Connection) bool { return a.Type == b.Type }) {
		return all, nil
	}
	for name, t := range all {
		if all[name], err = d.decode(ctx, host, t.encoded); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// withTemplateSums returns c with tenants of its own, which differ when their templates do.
func withTemplateSums(c config.Config) config.Config {
	c.Tenants = maps.Clone(c.Tenants)
	for name, t := range c.Tenants {
		t.TemplatesSum = templatesSum(t)
		c.Tenants[name] = t
	}
	return c
}

// TemplatesSum changes whenever a template does that the config names.
func TemplatesSum(c config.Config) string {
	sums := map[string]string{}
	for name, t := range c.Tenants {
		sums[name] = templatesSum(t)
	}
	return fmt.Sprint(sums) // In the order of its keys.
}

func templatesSum(t config.Tenant) string {
	sums := map[string]string{}
	add := func(dir string) {
		if dir != "" && sums[dir] == "" {
			sums[dir] = templates.Fingerprint(dir)
		}
	}
	add(t.Templates)
	for _, channel := range t.Channels {
		add(channel.Templates)
	}
	return fmt.Sprint(sums)
}
