package daemon

import (
	"context"
	"errors"
	"fmt"

	"messrelay/config"
	"messrelay/relay"
	"messrelay/relay/auth"
)

func (d *daemon) reload(ctx context.Context, cfg config.Config, source config.Source, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	if _, partial := errors.AsType[config.Mistakes](err); err == nil || partial {
		if restart := needsRestart(d.directory.Current().Config, cfg); restart != nil {
			d.refuseConfig(errors.Join(err, restart))
			return
		}
	}
	if err := d.directory.Reload(ctx, cfg, source, err); err != nil {
		d.refuseConfig(err)
		return
	}
	d.reportMistakes(d.directory.Current().FromFile)
	if err := d.publish(); err != nil {
		d.Log.Warn("could not record the settings", "error", err)
	}
	d.Log.Info("reloaded the config", "file", cfg.File)
}

// needsRestart refuses a config of which a running daemon could take only a part.
func needsRestart(last, next config.Config) error {
	switch {
	case next.Listen != last.Listen || next.TLS != last.TLS:
		return errors.New("a change of listen or tls needs a restart: run `mess-relay stop`")
	case !next.SecretKey.Equal(last.SecretKey):
		return errors.New("a change of secret_key needs a restart: run `mess-relay stop`")
	case !next.Store.Equal(last.Store):
		return errors.New("a change of store needs a restart: run `mess-relay stop`, and move the threads with backup and restore")
	}
	return nil
}

// reportMistakes tells of the tenants that do not run as the file has them, if there are any.
func (d *daemon) reportMistakes(file config.Loaded) {
	for name, mistake := range file.Mistakes {
		d.Log.Error(file.Outcome(name), "tenant", name, "error", mistake)
	}
	if len(file.Mistakes) == 0 {
		d.reloadProblem.Store(nil)
		return
	}
	d.reloadProblem.Store(new(fmt.Sprintf("The changed config was not taken for every tenant, and one with a mistake keeps its last good settings, if it had any: %v", file.Mistakes)))
}

func (d *daemon) refuseConfig(why error) {
	d.Log.Error("the changed config was not taken; the last good one goes on running", "error", why)
	d.reloadProblem.Store(new(fmt.Sprintf("The changed config was not taken, and the last good one goes on running: %v", why)))
}

// as adds a failed reload to a session's results, since nobody reads the log of a daemon
// that was started on demand.
func (d *daemon) as(p auth.Principal) *relay.Session {
	session := d.relay.As(p)
	// The problem may be another tenant's.
	if problem := d.reloadProblem.Load(); problem != nil && p.Token == "" {
		session.Warnings = []string{*problem}
	}
	return session
}
