package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"messrelay/channels"
)

// Env looks up a variable, as os.Getenv does. An empty one counts as unset.
type Env func(name string) string

// With returns the same variables, but for one.
func (env Env) With(name, value string) Env {
	return func(asked string) string {
		if asked == name {
			return value
		}
		return env(asked)
	}
}

// Load reads the variables and the config file. Its error lists every mistake,
// one a line, and holds no secret. It is Mistakes if only tenants are wrong.
func Load(drivers channels.Drivers, env Env) (Config, error) { return newLoader(drivers, env).load() }

// Dir returns MESS_DIR as an absolute path.
func Dir(env Env) (string, error) {
	l := newLoader(nil, env)
	dir := l.dir()
	return dir, l.err()
}

// RelayDir returns the folder of the relay's own files inside MESS_DIR.
func RelayDir(dir string) string { return filepath.Join(dir, "relay") }

// A loader reads on past mistakes, so that all of them are reported at once.
type loader struct {
	drivers  channels.Drivers
	env      Env
	config   Config
	problems []problem
	// expanded holds the variables that the file refers to.
	expanded map[string]bool
	// owners says which setting took each thing that cannot be shared.
	owners map[string]string
	// files holds each file that was read or looked for, and what was in it.
	files map[string]string
	// source, if set, stands in for the config file.
	source *Source
	// stored is set for a tenant from the store, which may name less than the file.
	stored *Stored
	// within is the tenant that is being read, if any.
	within string
}

type problem struct {
	line int
	text string
	// tenant is empty for a problem of the whole config.
	tenant string
}

func newLoader(drivers channels.Drivers, env Env) *loader {
	return &loader{
		drivers:  drivers,
		env:      env,
		config:   Config{Connections: map[string]Connection{}, Tenants: map[string]Tenant{}},
		expanded: map[string]bool{},
		owners:   map[string]string{},
		files:    map[string]string{},
	}
}

var topKeys = []string{"listen", "public_url", "trusted_proxies", "allow_private_apps", "tls", "store", "store_file", "secret_key", "secret_key_file", "signup_limits", "connections", "tenants"}

func (l *loader) load() (Config, error) {
	c := &l.config
	if c.Dir = l.dir(); c.Dir == "" {
		return Config{}, l.err()
	}
	c.File = cmp.Or(l.variable("MESS_CONFIG").path(), filepath.Join(c.Dir, "relay.yaml"))

	root, readable := l.parseFile()
	top := root.section(topKeys)
	c.Listen = cmp.Or(l.variable("MESS_LISTEN").address(), top.get("listen").address())
	c.Store = cmp.Or(l.variable("MESS_STORE").database(), top.secret("store").database())
	c.SecretKey = cmp.Or(l.variable("MESS_SECRET_KEY").key(), top.secret("secret_key").key())
	c.PublicURL = top.get("public_url").url()
	c.TrustedProxies, c.AllowPrivateApps = top.get("trusted_proxies").networks(), top.get("allow_private_apps").networks()
	c.TLS = readTLS(top.get("tls"))
	c.SignupLimits = top.get("signup_limits").limits(defaultSignupLimits)
	for name, s := range top.get("connections").named() {
		c.Connections[name] = l.connection(s)
	}
	for name, s := range top.get("tenants").named() {
		l.within = name
		c.Tenants[name] = l.tenant(name, s)
		l.within = ""
	}
	if _, defined := c.Tenants[DefaultTenant]; readable && !defined {
		if t, described := l.tenantFromVariables(); described || len(c.Tenants) == 0 && !c.TakesSignups() {
			l.mirrorToDir(&t, l.variable("MESS_DIR"))
			c.Tenants[DefaultTenant] = t
		}
	}
	return l.result()
}

func (l *loader) result() (Config, error) {
	byTenant := map[string][]problem{}
	for _, p := range l.problems {
		byTenant[p.tenant] = append(byTenant[p.tenant], p)
	}
	switch {
	case len(byTenant) == 0:
		return l.config, nil
	case byTenant[""] != nil:
		return Config{}, l.err()
	}
	mistakes := Mistakes{}
	for name, problems := range byTenant {
		mistakes[name] = joinProblems(problems)
		delete(l.config.Tenants, name)
	}
	return l.config, mistakes
}

func (l *loader) dir() string {
	s := l.variable("MESS_DIR")
	return s.resolve(cmp.Or(s.text(), "~/.mess"))
}

func (l *loader) readFile(path string) ([]byte, error) {
	if l.source != nil && path == l.source.Path {
		return l.source.Text, nil
	}
	data, err := os.ReadFile(path)
	l.files[path] = string(data)
	// The path is left out: it may be a token, typed under the wrong key.
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return data, err
}

// own gives a channel, folder or the like to one setting, and refuses any other that names it.
func (l *loader) own(s setting, kind, thing string) {
	if thing == "" {
		return
	}
	if owner, taken := l.owners[kind+" "+thing]; taken {
		s.fail("this %s already belongs to %s; each needs its own", kind, owner)
		return
	}
	l.owners[kind+" "+thing] = s.name
}

func (l *loader) err() error { return joinProblems(l.problems) }

func joinProblems(problems []problem) error {
	if len(problems) == 0 {
		return nil
	}
	slices.SortStableFunc(problems, func(a, b problem) int { return a.line - b.line })
	var lines []string
	for _, p := range problems {
		if !slices.Contains(lines, p.text) {
			lines = append(lines, p.text)
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}
