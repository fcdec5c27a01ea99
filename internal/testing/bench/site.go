package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/secret"
	"messrelay/mess"
	"messrelay/relay"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

// site is a MESS_DIR with its daemon, and the Slack that this posts to.
type site struct {
	*scope
	program, dir string
	env          []string
	slack        *slack
	record       recorder
}

// newSite takes the URL of a database, or none for bbolt.
func newSite(s *scope, program, database string, record recorder) *site {
	home := s.TempDir()
	site := &site{scope: s, program: program, dir: filepath.Join(home, "mess"), slack: newSlack(s), record: record}
	site.env = []string{"HOME=" + home, "MESS_DIR=" + site.dir, "MESS_LISTEN=127.0.0.1:0", "MESS_STORE=" + database}
	check(rundir.In(site.dir).Make())
	site.configure(0)
	s.Cleanup(func() {
		site.stop()
		if log, err := os.ReadFile(rundir.In(site.dir).LogFile()); err == nil && s.failed.Load() {
			s.Errorf("the daemon's log ends with:\n%s", log[max(0, len(log)-2000):])
		}
	})
	return site
}

// configure gives default the main channel, and each further tenant one of its own.
func (s *site) configure(others int) {
	const tenant = "  %s: {channels: {cards: {id: %s}}, limits: {open_threads: 10000000, open_per_agent: 10000000}}\n"
	var yaml strings.Builder
	fmt.Fprintf(&yaml, "connections:\n  slack: {type: slack, bot_token: %s, app_token: %s, api_url: %q}\ntenants:\n",
		s.slack.BotToken(), s.slack.AppToken(), s.slack.APIURL())
	fmt.Fprintf(&yaml, tenant, config.DefaultTenant, s.slack.Channel())
	for i := range others {
		fmt.Fprintf(&yaml, tenant, otherTenant(i), s.slack.AddChannel(string(otherTenant(i))))
	}
	check(os.WriteFile(filepath.Join(s.dir, "relay.yaml"), []byte(yaml.String()), 0o600))
}

func otherTenant(i int) store.Tenant { return store.Tenant(fmt.Sprint("tenant", i)) }

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.program, args...)
	cmd.Env = s.env
	return cmd
}

// agent starts `mess-relay mcp`, which starts the daemon if need be.
func (s *site) agent() *agent { return startAgent(s.scope, s.command("mcp")) }

// start returns a new request's ref, once the daemon has done all that a start gives it to do.
func (s *site) start() (ref string) {
	a := s.agent()
	defer a.leave()
	ref, _ = a.ask(s.scope)
	s.until("Slack is connected", s.slack.Connected)
	s.awaitFiles(ref)
	client := s.client(config.DefaultTenant)
	s.until("the folder has been read", func() bool {
		troubled := func(p relay.Part) bool { return p.Problem != "" || len(p.Warnings) > 0 }
		return !slices.ContainsFunc(must(ops.Health.Call(s.ctx, client, struct{}{})).Mirrors, troubled)
	})
	s.awaitCards()
	return ref
}

func (s *site) stop() {
	if output, err := s.command("stop").CombinedOutput(); err != nil {
		s.Fatalf("stopping the daemon: %v\n%s", err, output)
	}
}

func (s *site) daemon() rundir.Record { return must(rundir.In(s.dir).Read()) }

// client calls the REST API as `mess-relay mcp` does.
func (s *site) client(tenant store.Tenant) *api.Client {
	daemon := s.daemon()
	client := must(api.NewClient(api.ClientOptions{URL: daemon.URL, Token: secret.New(daemon.AgentToken), Tenant: tenant, Name: agentName}))
	s.Cleanup(client.Close)
	return client
}

func (s *site) awaitCards() { s.awaitCardsOf(config.DefaultTenant) }

// awaitCardsOf returns once a tenant's outbox is empty.
func (s *site) awaitCardsOf(tenant store.Tenant) {
	client := s.client(tenant)
	defer client.Close()
	s.until("every card is posted", func() bool {
		return len(must(ops.List.Call(s.ctx, client, requests.Query{Set: store.Undelivered, Limit: 1})).Threads) == 0
	})
}

// awaitFiles returns the time by which pending threads were all in the folder.
func (s *site) awaitFiles(refs ...string) time.Time { return s.awaitFilesAs(mess.Pending, refs...) }

func (s *site) awaitFilesAs(status mess.Status, refs ...string) time.Time {
	s.until("the folder has every thread", func() bool {
		for ; len(refs) > 0; refs = refs[1:] {
			dir := mess.Envelope{Ref: mess.Ref(refs[0]), Status: status}.Dir()
			if _, err := os.Stat(filepath.Join(s.dir, dir, "000-"+refs[0]+".messe-af.yaml")); err != nil {
				return false
			}
		}
		return true
	})
	return time.Now()
}

// awaitWaits returns once the daemon has had a second with a connection for each wait.
func (s *site) awaitWaits(count int) {
	s.awaitConnections(count)
	time.Sleep(time.Second)
}

// awaitConnections counts the daemon's few other open files too.
func (s *site) awaitConnections(count int) {
	files := fmt.Sprintf("/proc/%d/fd", s.daemon().PID)
	s.until("the waits are open", func() bool { return len(must(os.ReadDir(files))) > count })
}
