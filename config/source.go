package config

import (
	"errors"
	"fmt"

	"messrelay/channels"
)

// Source is the config file as it was read once. It may hold tokens: never print it.
type Source struct {
	Path string `json:"path"`
	Text []byte `json:"text"`
	// Kept holds, for each tenant with a mistake, the last Text in which it had none, if any.
	Kept map[string][]byte `json:"kept,omitempty"`
}

// ErrBeingWritten is wrapped by the error for a file that a program has open for writing.
var ErrBeingWritten = errors.New("is still being written")

// Read is Load for a daemon. It also returns what it read, and fails while the
// file is being written, as its first half may be a valid config without the rules
// of the second.
func Read(drivers channels.Drivers, env Env) (Config, Source, error) {
	return newLoader(drivers, env).read()
}

func (l *loader) read() (Config, Source, error) {
	c, err := l.load()
	source := Source{Path: l.config.File, Text: []byte(l.files[l.config.File])}
	if beingWritten(source.Path) {
		return Config{}, source, fmt.Errorf("%s %w; it is read once the program that has it open closes it", source.Path, ErrBeingWritten)
	}
	return c, source, err
}

// Load is the package's Load, with this text in place of what the file holds.
func (s Source) Load(drivers channels.Drivers, env Env) (Config, error) {
	c, err := s.loader(drivers, env).load()
	mistakes, partial := errors.AsType[Mistakes](err)
	if err != nil && !partial {
		return c, err
	}
	for name, text := range s.Kept {
		delete(c.Tenants, name)
		delete(mistakes, name)
		// A tenant that is wrong there too is missing from the result, and so from c.
		earlier, _ := Source{Path: s.Path, Text: text}.loader(drivers, env).load()
		if t, good := earlier.Tenants[name]; good && len(text) > 0 {
			c.Tenants[name] = t
		}
	}
	if len(mistakes) > 0 {
		return c, mistakes
	}
	return c, nil
}

// textOf returns the file in which a tenant was last good.
func (s Source) textOf(tenant string) []byte {
	if text, kept := s.Kept[tenant]; kept {
		return text
	}
	return s.Text
}

func (s Source) loader(drivers channels.Drivers, env Env) *loader {
	l := newLoader(drivers, env)
	l.config.File, l.source = s.Path, &s
	return l
}

// Follows returns an error if s looks like what is left of the last good file
// once that has been deleted, emptied or cut off.
func (s Source) Follows(last Source) error {
	now, before := s.outline(), last.outline()
	switch {
	case s.Path != last.Path:
	case !now.document && before.settings:
		return fmt.Errorf("%s is empty or missing; put it back or, to do without it, write {} in it", s.Path)
	case now.settings && !now.tenantsKey && before.tenants:
		return fmt.Errorf("%s has lost its tenants; put them back or, to do without them, add the line `tenants: {}`", s.Path)
	}
	return nil
}

// outline says what a file has in it. {} is a document without settings.
type outline struct{ document, settings, tenantsKey, tenants bool }

func (s Source) outline() outline {
	root, _ := s.loader(nil, func(string) string { return "" }).parseFile()
	tenants := root.section(topKeys).get("tenants")
	filled := func(s setting) bool { return s.given() && len(s.node.Content) > 0 }
	return outline{root.given(), filled(root), tenants.given(), filled(tenants)}
}
