package directory

import (
	"errors"
	"fmt"
	"maps"

	"messrelay/config"
	"messrelay/templates"
)

// Reload takes what config.Read has returned. A tenant with a mistake keeps its last good
// settings whole, and is named in the Snapshot. After an error, nothing has changed.
func (d *Directory) Reload(read config.Config, source config.Source, readErr error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	read = withTemplateSums(read)
	for {
		file, err := d.Current().FromFile.Next(read, source, readErr)
		if err != nil {
			return err
		}
		err = d.serve(file, d.parse(d.stored, file.Config, stored{}))

		// Some mistakes, such as those in templates, show only when a tenant is made.
		more, _ := errors.AsType[config.Mistakes](err)
		all := config.Mistakes{}
		maps.Copy(all, more)
		if maps.Copy(all, file.Mistakes); len(all) == len(file.Mistakes) {
			return err
		}
		maps.DeleteFunc(read.Tenants, func(name string, _ config.Tenant) bool { return all[name] != nil })
		readErr = all
	}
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
