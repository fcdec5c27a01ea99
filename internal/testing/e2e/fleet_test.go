package e2e

import (
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"messrelay/internal/api"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/secret"
	"messrelay/internal/testing/pgtest"
	"messrelay/store"
)

// fleet is replicas on one database, each with a machine of its own.
type fleet struct {
	*world
	database *pgtest.Cluster
	replicas []*replica
}

type replica struct {
	*world
	process *process
	// record can be read while the replica is started again.
	record atomic.Pointer[rundir.Record]
}

const secretKey = "a key that all replicas of a test share"

// newFleet starts them one by one, so the first has every connection, and a lone tenant.
func newFleet(t *testing.T, size int, config string, env ...string) *fleet {
	t.Helper()
	f := &fleet{database: pgtest.Start(t)}
	url := f.database.NewDatabase(t)
	for range size {
		r := &replica{world: newWorld(t, "MESS_STORE="+url, "MESS_SECRET_KEY="+secretKey).with(env...)}
		r.configure(config)
		r.boot()
		f.replicas = append(f.replicas, r)
	}
	f.world = f.replicas[0].world
	return f
}

func (r *replica) boot() {
	r.t.Helper()
	p := r.serve()
	r.process = p
	r.record.Store(new(r.daemon()))
	r.t.Cleanup(func() {
		log := p.stderr.String()
		if checkSound(r.t, log); strings.Contains(log, pgtest.Password) {
			r.t.Error("a log holds the database's password")
		}
		if r.t.Failed() {
			r.t.Logf("the log of pid %d:\n%s", p.cmd.Process.Pid, log)
		}
	})
}

func (r *replica) kill() {
	r.t.Helper()
	r.must(r.process.cmd.Process.Kill())
	r.process.wait()
}

var leasesHeld = regexp.MustCompile(`leases of this replica changed" held=(\d+)`)

// leases is how many the replica last said that it holds.
func (r *replica) leases() (held int) {
	if said := leasesHeld.FindAllStringSubmatch(r.process.stderr.String(), -1); said != nil {
		held, _ = strconv.Atoi(said[len(said)-1][1])
	}
	return held
}

var shareMetric = regexp.MustCompile(`(?m)^mess_replica_(tenants|receives)\S* (\d+)$`)

// share is how many tenants' work the replica does, and how many bots' events it receives.
func (r *replica) share() (tenants, bots int) {
	record := r.record.Load()
	req, err := http.NewRequestWithContext(r.ctx, http.MethodGet, record.URL+"/metrics?only=process", nil)
	r.must(err)
	req.Header.Set("Authorization", "Bearer "+record.OwnerToken)
	resp, err := http.DefaultClient.Do(req)
	r.must(err)
	defer resp.Body.Close()
	metrics, err := io.ReadAll(resp.Body)
	r.must(err)
	counts := map[string]int{}
	for _, found := range shareMetric.FindAllStringSubmatch(string(metrics), -1) {
		count, _ := strconv.Atoi(found[2])
		counts[found[1]] += count
	}
	return counts["tenants"], counts["receives"]
}

// agentClient calls the replica as an agent. Close it when done.
func (r *replica) agentClient(tenant string) *api.Client {
	record := r.record.Load()
	client, _ := api.NewClient(api.ClientOptions{URL: record.URL, Token: secret.New(record.AgentToken), Tenant: store.Tenant(tenant)}) // The daemon wrote both.
	return client
}
