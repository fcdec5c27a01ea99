package doctor

import (
	"cmp"
	"context"
	"errors"
	"net"

	"messrelay/internal/api"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/daemon/version"
	"messrelay/internal/launch"
	"messrelay/relay"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// checkDaemon reports neither running nor absent for one that it cannot call.
func (e *exam) checkDaemon(ctx context.Context, dir string) (running, absent bool) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	report := e.about("daemon", "")
	record, err := rundir.In(dir).Read()
	if err != nil {
		report.fail("%v", err)
		return false, false
	}
	client, err := launch.Running(ctx, e.env)
	if absent = errors.Is(err, launch.ErrNotRunning); err != nil && !absent {
		report.fail("%v", err)
		return false, false
	}
	if absent && isBusy(rundir.In(dir)) {
		report.fail("process %d holds the store but takes no calls, as it is starting or stopping: try again, and kill it if that lasts", record.PID)
		return false, false
	}
	if err := launch.Objection(ctx, e.env, !absent); err != nil && e.config.Dir != "" {
		report.fail("%v", err)
	}
	if absent {
		e.checkAddress()
		return false, true
	}
	client.Close()
	report.ok("version %s answers at %s (pid %d)", record.Build.Version, record.URL, record.PID)
	if !record.OnDemand && version.Current.NewerThan(record.Build) {
		report.warn("it is older than this program: start `mess-relay serve` again")
	}
	return true, false
}

// isBusy makes no lock file where there is none.
func isBusy(dir rundir.Dir) bool {
	if !exists(dir.LockFile()) {
		return false
	}
	running, err := dir.Running()
	return running && err == nil
}

func (e *exam) checkAddress() {
	report := e.about("daemon", "")
	if e.config.Dir == "" {
		report.warn("none is running, and none can start until the config is mended")
		return
	}
	if e.config.Listen != "" {
		listener, err := net.Listen("tcp", e.config.Listen)
		if err != nil {
			report.fail("none could start (%v): set MESS_LISTEN, or listen in the config file, to a free address", err)
			return
		}
		defer listener.Close()
	}
	report.ok("none is running; the first call starts one, and only then are thread files checked")
}

func (e *exam) checkRemote(ctx context.Context, url string) {
	if e.checkHealth(ctx, "") {
		e.about("daemon", "").ok("%s takes MESS_TOKEN; run doctor on that machine to check its config", url)
	}
}

// checkHealth adds what only a running daemon knows, such as files that do not parse.
func (e *exam) checkHealth(ctx context.Context, tenant string) (answered bool) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	client, err := launch.Running(ctx, e.env.With("MESS_TENANT", cmp.Or(tenant, e.env("MESS_TENANT"))))
	var health admin.Health
	if err == nil {
		defer client.Close()
		health, err = ops.Health.Call(ctx, client, struct{}{})
	}
	report := e.about("daemon", e.within(tenant, ""))
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		report.fail("it is frozen or cut off, and has not answered for %s; check on its machine", checkTimeout)
		return false
	case errors.Is(err, api.ErrGone):
		report.fail("%v; check that it runs, and MESS_URL if that is set", err)
		return false
	case err != nil:
		report.fail("%v", err)
		return false
	}
	e.reportParts("channel", tenant, health.Destinations)
	e.reportParts("mirror", tenant, health.Mirrors)
	if err := client.Ready(ctx); err != nil {
		e.about("daemon", "").sayIfNew(Failed, "it is not ready: "+err.Error())
	}
	e.checkThreads(ctx, client, tenant)
	return true
}

func (e *exam) reportParts(check, tenant string, parts []relay.Part) {
	for _, part := range parts {
		report := e.about(check, e.within(tenant, part.Name))
		report.sayIfNew(Failed, part.Problem)
		report.sayIfNew(Warning, part.Warnings...)
	}
}

func (e *exam) checkThreads(ctx context.Context, client *api.Client, tenant string) {
	report := e.about("store", e.within(tenant, ""))
	page, err := ops.List.Call(ctx, client, requests.Query{Set: store.Undelivered})
	if err != nil {
		report.fail("the daemon cannot read it: %v", err)
		return
	}
	report.ok("the daemon reads it")
	for _, view := range page.Threads {
		for _, d := range view.Deliveries {
			e.about("request", e.within(tenant, string(view.Thread.Ref))).sayIfNew(Warning, d.Problem)
		}
	}
}
