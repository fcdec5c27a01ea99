package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/errgroup"

	"messrelay/channels"
	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/daemon/rundir"
	"messrelay/internal/secret"
	"messrelay/internal/testing/pgtest"
	"messrelay/internal/testing/sim"
	"messrelay/internal/testing/sim/discordsim"
	"messrelay/relay/auth"
	"messrelay/relay/directory"
	"messrelay/store"
	pgstore "messrelay/store/postgres"
)

// fleet is replicas on one PostgreSQL, with stored tenants on one Discord bot that keeps to
// Discord's rate limits.
type fleet struct {
	*scope
	program, database string
	discord           *discordsim.Server
	guilds            []guild
	replicas          []*replica
}

// guild is a Discord server that has signed up, and someone in it.
type guild struct {
	*discordsim.Guild
	tenant store.Tenant
	person sim.Person
	// token is its agent's.
	token secret.Text
}

// replica is a daemon with a MESS_DIR of its own.
type replica struct {
	dir     string
	process *exec.Cmd
	// record is nil unless it takes calls.
	record atomic.Pointer[rundir.Record]
}

// newFleet starts no replica.
func newFleet(s *scope, program string, tenants, replicas int) *fleet {
	f := &fleet{scope: s, program: program, database: pgtest.StartDurable(s).NewDatabase(s)}
	f.discord = discordsim.New(s, discordsim.Options{RealisticRateLimits: true, AckWithin: 3 * time.Second})
	for i := range tenants {
		g := f.discord.Guild
		if i > 0 {
			g = f.discord.AddGuild(fmt.Sprint("Server ", i))
		}
		f.guilds = append(f.guilds, guild{Guild: g, tenant: store.Tenant("discord-" + g.GuildID()), person: g.AddPerson("Ana")})
	}
	f.seedTenants()
	yaml := fmt.Sprintf("connections:\n  bot: {type: discord, token: %q, api_url: %q}\ntenants:\n  operator: {}\n", f.discord.Token(), f.discord.APIURL())
	for range replicas {
		r := &replica{dir: s.TempDir()}
		check(os.WriteFile(filepath.Join(r.dir, "relay.yaml"), []byte(yaml), 0o600))
		f.replicas = append(f.replicas, r)
		s.Cleanup(func() {
			r.kill()
			if log, err := os.ReadFile(r.logFile()); err == nil && s.failed.Load() {
				s.Errorf("a replica's log ends with:\n%s", log[max(0, len(log)-2000):])
			}
		})
	}
	return f
}

// seedTenants stores what signing up does: the tenant, a token, and the check of its channel.
// Within the bot's allowance, those checks would take a quarter of an hour for 10,000.
func (f *fleet) seedTenants() {
	db := must(pgstore.Open(f.ctx, pgstore.Options{URL: secret.New(f.database), Log: slog.New(slog.DiscardHandler)}))
	defer func() { check(db.Close()) }()
	var storing errgroup.Group
	storing.SetLimit(8)
	put := func(tenant store.Tenant, state map[string][]byte) {
		storing.Go(func() error {
			_, err := db.Commit(f.ctx, tenant, store.Write{Decide: func(store.Snapshot) (store.Change, error) { return store.Change{State: state}, nil }})
			return err
		})
	}
	records, now := map[string][]byte{}, time.Now()
	tokens := &auth.Service{Store: db, Clock: clockwork.NewRealClock(), People: func(store.Tenant) (auth.People, error) { return auth.People{}, nil }}
	for i, g := range f.guilds {
		r := directory.Record{Name: string(g.tenant), Created: now, Home: config.Home{Connection: "bot", Space: g.GuildID()}, Version: 1}
		r.Settings, r.Limits = r.Settings.Editable(), config.DefaultLimits
		r.AddChannel(config.Proof{Connection: "bot", Kind: config.ChannelProof, ID: g.Channel(), Name: "cards"})
		records["tenant/"+r.Name+"/"] = must(json.Marshal(r))
		issued, state, err := tokens.Mint(f.ctx, auth.Principal{Tenant: g.tenant}, auth.TokenSpec{Name: agentName})
		check(err)
		f.guilds[i].token = secret.New(issued.Secret)
		state["checked/cards/"] = must(json.Marshal(map[string]any{
			"connection": "bot", "address": channels.Address{Channel: g.Channel()}, "place": channels.Place{Channel: g.Channel(), Name: "cards", DropsRepeats: true},
			"memo": fmt.Appendf(nil, `{"id":%q,"guild":%q}`, g.Channel(), g.GuildID()), "since": now, "last": now,
		}))
		put(g.tenant, state)
	}
	records["changes"] = fmt.Appendf(nil, `{"count":%d}`, len(f.guilds))
	put("_directory", records)
	check(storing.Wait())
}

func (r *replica) logFile() string { return filepath.Join(r.dir, "stderr") }

// start returns once the replicas take calls.
func (f *fleet) start(replicas ...*replica) {
	for _, r := range replicas {
		log := must(os.OpenFile(r.logFile(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
		r.process = exec.Command(f.program, "serve")
		r.process.Env, r.process.Stderr = []string{"HOME=" + r.dir, "MESS_DIR=" + r.dir, "MESS_LISTEN=127.0.0.1:0", "MESS_STORE=" + f.database}, log
		check(r.process.Start())
		check(log.Close())
	}
	for _, r := range replicas {
		f.until("a replica takes calls", func() bool {
			record, err := rundir.In(r.dir).Read()
			if err == nil && record.PID == r.process.Process.Pid && record.URL != "" {
				r.record.Store(&record)
			}
			return r.record.Load() != nil
		})
	}
}

func (r *replica) kill() {
	if r.record.Store(nil); r.process != nil {
		check(r.process.Process.Kill())
		_ = r.process.Wait() // It says that the process was killed.
		r.process = nil
	}
}

// client calls the next replica that is up, as a load balancer would. Close it when done.
func (f *fleet) client(turn int, g guild) *api.Client {
	for ; ; turn++ {
		if record := f.replicas[turn%len(f.replicas)].record.Load(); record != nil {
			client, _ := api.NewClient(api.ClientOptions{URL: record.URL, Token: g.token}) // The daemon wrote the address.
			return client
		}
	}
}

// connected reports whether every shard of the bot has a session.
func (f *fleet) connected() bool {
	shards := f.discord.Shards()
	for shard := range maps.Keys(shards) {
		return len(shards) == shard[1]
	}
	return false
}

var (
	tenantsMetric  = regexp.MustCompile(`(?m)^mess_replica_tenants\S* (\S+)$`)
	receivesMetric = regexp.MustCompile(`(?m)^mess_replica_receives\S* 1$`)
)

// share reads from a replica's metrics how many tenants' work it does, and whether it has the bot.
func (f *fleet) share(r *replica) (tenants int, receives bool) {
	record := r.record.Load()
	if record == nil {
		return 0, false
	}
	req := must(http.NewRequestWithContext(f.ctx, http.MethodGet, record.URL+"/metrics?only=process", nil))
	req.Header.Set("Authorization", "Bearer "+record.OwnerToken)
	resp, err := http.DefaultClient.Do(req)
	check(err)
	defer resp.Body.Close()
	metrics := must(io.ReadAll(resp.Body))
	for _, found := range tenantsMetric.FindAllSubmatch(metrics, -1) {
		tenants += int(must(strconv.ParseFloat(string(found[1]), 64)))
	}
	return tenants, receivesMetric.Match(metrics)
}

// awaitBalance returns the busiest replica's part of the tenants, once each tenant has a replica
// and none has moved for two seconds, and the time of the last move.
func (f *fleet) awaitBalance() (most float64, settled time.Time) {
	var last string
	f.until("the tenants are spread", func() bool {
		time.Sleep(250 * time.Millisecond)
		var counts []int
		all, idle := 0, false
		most = 0
		for _, r := range f.replicas {
			count, _ := f.share(r)
			counts, all, most, idle = append(counts, count), all+count, max(most, float64(count)), idle || count == 0 && r.record.Load() != nil
		}
		if now := fmt.Sprint(counts); now != last {
			last, settled = now, time.Now()
		}
		most /= float64(all)
		return all > len(f.guilds) && !idle && time.Since(settled) > 2*time.Second // The operator's tenant is one more.
	})
	return most, settled
}
