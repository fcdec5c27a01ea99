// Package doctor checks a set-up, and says how to mend what is wrong. It starts
// no daemon and posts nothing.
package doctor

import (
	"context"
	"maps"
	"slices"
	"time"

	"messrelay/config"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/drivers"
	"messrelay/internal/launch"
	"messrelay/internal/secret"
	"messrelay/templates"
)

// Finding is the result of one check.
type Finding struct {
	// Check is the kind of thing checked, and Subject which one.
	Check   string `json:"check"`
	Subject string `json:"subject,omitempty"`
	State   State  `json:"state"`
	// Message holds the fix too, unless all is well.
	Message string `json:"message"`
}

// State is how a check went.
type State string

// The states. With a Warning, requests still get through.
const (
	OK      State = "ok"
	Warning State = "warning"
	Failed  State = "failed"
)

// checkTimeout bounds each check that calls out.
const checkTimeout = 30 * time.Second

// exam is one run of the checks.
type exam struct {
	env     config.Env
	config  config.Config
	secrets []secret.Text
	found   func(Finding)
	said    []string
	// several is set if there is more than one tenant.
	several bool
}

// Run makes every check that it can, and reports each as it ends.
func Run(ctx context.Context, env config.Env, found func(Finding)) {
	e := &exam{env: env, found: func(f Finding) {
		if ctx.Err() == nil { // An interrupted check says nothing about the set-up.
			found(f)
		}
	}}
	client, err := config.LoadClient(env)
	if err != nil {
		e.about("config", "").failEach(err)
		return
	}
	e.secrets = append(e.secrets, client.Token)
	defer e.checkHosts(ctx)
	if client.URL != "" {
		e.checkRemote(ctx, client.URL)
		return
	}
	if !e.checkConfig() {
		e.checkDaemon(ctx, client.Dir)
		return
	}
	running, absent := e.checkDaemon(ctx, client.Dir)
	tenants, stored := e.chooseTenants(ctx, client.Tenant, running)
	if absent {
		e.checkStore(ctx, tenants)
	}
	bots := e.checkConnections(ctx)
	for _, name := range tenants {
		tenant := e.config.Tenants[name]
		e.checkTemplates(name, tenant)
		e.checkDestinations(ctx, name, tenant, bots)
		e.checkRouting(name, tenant, client.AgentID)
		e.checkMirrors(ctx, name, tenant)
		if running {
			e.checkHealth(ctx, name)
		}
	}
	for _, name := range stored {
		e.checkHealth(ctx, name)
	}
}

func (e *exam) checkConfig() (loaded bool) {
	report := e.about("config", "")
	env, err := launch.DaemonEnv(e.env)
	var found rundir.Loaded
	if err == nil {
		found, err = rundir.LoadConfig(env)
	}
	if err != nil {
		report.failEach(err)
		return false
	}
	e.config = found.Config
	e.secrets = append(e.secrets, e.config.Store, e.config.SecretKey)
	for _, c := range e.config.Connections {
		e.secrets = slices.AppendSeq(e.secrets, maps.Values(c.Secrets))
	}
	for _, t := range e.config.Tenants {
		e.secrets = append(e.secrets, t.GitHub.Token, t.GitHub.WebhookSecret)
	}
	switch {
	case found.Refused != nil:
		report.failEach(found.Refused)
		report.warn("the daemon uses the last good config meanwhile, and so do the checks below")
	case len(found.Mistakes) > 0:
		report.failEach(found.Mistakes)
		for _, name := range sortedNames(found.Mistakes) {
			e.about("tenant", name).warn("%s", found.Outcome(name))
		}
	case exists(e.config.File):
		report.ok("%s is valid", e.config.File)
	case env("MESS_CONFIG") != "":
		report.warn("MESS_CONFIG names %s, which does not exist, so variables and defaults apply: correct the path, or run `mess-relay init`", e.config.File)
	default:
		report.ok("there is no %s, so variables and defaults apply", e.config.File)
	}
	for _, v := range config.Variables(drivers.All) {
		if token := secret.New(config.Normalize(drivers.All, v.Name, e.env(v.Name))); v.Secret && !token.IsZero() && !slices.ContainsFunc(e.secrets, token.Equal) {
			report.warn("%s is ignored, because the file defines the tenant default: unset it, or run `mess-relay init` to put it in the file", v.Name)
		}
	}
	return true
}

func (e *exam) checkTemplates(name string, tenant config.Tenant) {
	var dirs []string
	check := func(subject, dir string) bool {
		report := e.about("templates", subject)
		if _, err := templates.Load(templates.Options{Dirs: append(slices.Clip(dirs), dir)}); err != nil {
			report.fail("%v; mend that, and try it with `mess-relay preview`", err)
			return false
		}
		report.ok("%s works on every sample", dir)
		return true
	}
	if tenant.Templates != "" {
		if !check(e.within(name, ""), tenant.Templates) {
			return
		}
		dirs = append(dirs, tenant.Templates)
	}
	for _, channel := range sortedNames(tenant.Channels) {
		if dir := tenant.Channels[channel].Templates; dir != "" {
			check(e.within(name, channel), dir)
		}
	}
}

func sortedNames[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
