package doctor

import (
	"context"
	"log/slog"

	"messrelay/config"
	"messrelay/internal/daemon"
	"messrelay/internal/daemon/rundir"
	"messrelay/store"
)

// checkStore is for when no daemon has the store open.
func (e *exam) checkStore(ctx context.Context, tenants []string) {
	report, dir := e.about("store", ""), config.RelayDir(e.config.Dir)
	if e.config.Store.IsZero() && !daemon.HasHadStore(e.config.Dir) {
		if err := writable(ctx, dir); err != nil {
			report.fail("%v, or set another MESS_DIR", err)
		} else {
			report.ok("none yet; it will be made in %s", dir)
		}
		return
	}
	if exists(dir) {
		if err := rundir.Dir(dir).CheckRoom(); err != nil {
			report.fail("%v", err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	log := slog.DiscardHandler
	if e.config.Store.IsZero() {
		log = damageLog{log, report}
	}
	db, err := daemon.OpenStore(ctx, e.config, slog.New(log))
	if err != nil {
		report.fail("%v", err)
		return
	}
	defer db.Close()
	open := 0
	for _, tenant := range tenants {
		usage, err := db.Usage(ctx, store.Tenant(tenant))
		if err != nil {
			report.fail("%v", err)
			return
		}
		open += usage.Open
	}
	if !e.config.Store.IsZero() {
		report.ok("it opens, in PostgreSQL")
		return // Another machine's daemon may serve it.
	}
	// A damaged thread or attachment shows only when it is read. Of a large store, a part has to do.
	if err := db.Dump(ctx, func(store.Item) error { return nil }); err != nil && ctx.Err() == nil {
		report.fail("%v", err)
		return
	}
	report.ok("it opens, in %s", dir)
	if open > 0 {
		report.warn("requests are open (%d), and their buttons do nothing while no daemon runs: `mess-relay list` starts one", open)
	}
}

// damageLog reports what bbolt logs: damage that does not keep the store from opening.
type damageLog struct {
	slog.Handler
	report reporter
}

func (damageLog) Enabled(context.Context, slog.Level) bool { return true }

func (l damageLog) Handle(_ context.Context, r slog.Record) error {
	l.report.warn("%s", r.Message)
	return nil
}
