package launch

import (
	"cmp"
	"context"
	"errors"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/secret"
	"messrelay/store"
)

// ErrNotRunning says that no daemon answers for a MESS_DIR.
var ErrNotRunning = errors.New("no daemon is running")

// Running returns the owner's client of the daemon that runs now, or of the one
// at MESS_URL. It starts, restarts and writes nothing.
func Running(ctx context.Context, env config.Env) (*api.Client, error) {
	client, err := config.LoadClient(env)
	if err != nil {
		return nil, err
	}
	as := api.ClientOptions{Tenant: store.Tenant(client.Tenant), URL: client.URL, Token: client.Token}
	if client.URL == "" {
		dir := rundir.In(client.Dir)
		record, err := dir.Read()
		if err != nil {
			return nil, err
		}
		if ok, err := answers(ctx, dir, record); !ok {
			return nil, cmp.Or(err, ErrNotRunning)
		}
		as.URL, as.RunKey, as.Token = record.URL, secret.New(record.RunKey), secret.New(record.OwnerToken)
	}
	return api.NewClient(as)
}

// Config returns the config that DaemonEnv gives, or the last good one.
func Config(env config.Env) (rundir.Loaded, error) {
	env, err := DaemonEnv(env)
	if err != nil {
		return rundir.Loaded{}, err
	}
	return rundir.LoadConfig(env)
}

// DaemonEnv returns the client's own variables and, for those that it lacks, the
// ones kept from the daemon's last run.
func DaemonEnv(env config.Env) (config.Env, error) {
	dir, err := config.Dir(env)
	if err != nil {
		return nil, err
	}
	record, err := rundir.In(dir).Read()
	return func(name string) string {
		if mine := env(name); mine != "" {
			return mine
		}
		return record.Settings[name]
	}, err
}

// Objection returns the error that this client's calls would get because its
// variables contradict the daemon's, or nil.
func Objection(ctx context.Context, env config.Env, running bool) error {
	dir, err := config.Dir(env)
	if err != nil {
		return err
	}
	l := newLocal(dir, api.ClientOptions{}, Options{Env: env})
	record, err := l.dir.Read()
	if err == nil {
		_, err = l.plan(ctx, record, running)
	}
	return err
}
