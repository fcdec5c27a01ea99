package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/backup"
	"messrelay/internal/daemon"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/drivers"
	"messrelay/relay/vault"
)

// UseStorage gives use the store of a MESS_DIR: through its daemon if one runs on
// that store, and otherwise directly. It starts no daemon.
func UseStorage(ctx context.Context, env config.Env, use func(api.Storage) error) error {
	dir, err := localDir(env)
	if err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, searchTimeout)
	defer cancel()
	lock, err := lockFolder(waiting, dir)
	if err != nil {
		return err
	}
	defer lock.release()
	if asked := config.Normalize(drivers.All, "MESS_STORE", env("MESS_STORE")); lock.running && (asked == "" || asked == lock.record.Settings["MESS_STORE"]) {
		lock.release()
		return control(lock.record, func(client *api.Client) error { return use(client) })
	}
	loaded, err := Config(env)
	if err != nil {
		return err
	}
	db, err := daemon.OpenStore(ctx, loaded.Config, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	// What was written is durable already. A store on a full disk may fail to close,
	// and that must not cost the backup that was just made of it.
	defer db.Close()
	// Only a file is ours alone.
	if !loaded.Store.IsZero() {
		lock.release()
	}
	return use(daemon.Storage{Store: db, Config: func() config.Config { return loaded.Config }})
}

// Restore loads a backup into the store of a MESS_DIR. It stops a daemon that was
// started on demand, and lets none start meanwhile. key is that of the backup's Contents.
func Restore(ctx context.Context, env config.Env, from io.Reader, key string, o backup.Options) error {
	if _, err := localDir(env); err != nil {
		return err
	}
	theirs, err := DaemonEnv(env)
	if err != nil {
		return err
	}
	// Whoever moves back to bbolt unsets the variable, and does not mean to erase the database.
	if o.Replace && env("MESS_STORE") == "" && theirs("MESS_STORE") != "" {
		return errors.New("MESS_STORE is unset here, but kept from the daemon's last run: " +
			"set it to replace what that database holds, or run `mess-relay stop` to forget it")
	}
	release, err := MakeWay(ctx, theirs)
	if err != nil {
		return err
	}
	defer release()
	loaded, err := Config(env)
	if err != nil {
		return err
	}
	if err := vault.Check(loaded.Config, key); err != nil && !o.ForgetKey {
		return fmt.Errorf("nothing was restored, as %w. If it is lost, add --forget-key, which keeps every thread and gives up %s", err, vault.Holds)
	}
	return daemon.Restore(ctx, loaded.Config, from, o)
}

func localDir(env config.Env) (rundir.Dir, error) {
	client, err := config.LoadClient(env)
	if err == nil && client.URL != "" {
		err = errors.New("MESS_URL names a daemon elsewhere: run this command there, or unset it to use the store here")
	}
	return rundir.In(client.Dir), err
}
