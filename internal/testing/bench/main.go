// Bench measures the built program against a simulated Slack, and prints the
// tables of docs/performance.md. Run it from the checkout, on Linux:
//
//	go run ./internal/testing/bench
//
// A row is a function of a site (site.go): a daemon with its store, its folder
// and its Slack. timing.go and load.go hold the rows, and table.go their targets.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"messrelay/internal/testing/pgtest"
)

const (
	bbolt    = "bbolt"
	postgres = "postgres"
)

// plan is what the flags ask for.
type plan struct {
	program, peer string
	rows, stores  []string
	// few and many are the two numbers of stored threads.
	few, many int
	// tenants, rate and stretch are for the fleet.
	tenants int
	rate    float64
	stretch time.Duration
}

func (p plan) wants(row string) bool { return slices.Contains(p.rows, row) }

func main() {
	log.SetFlags(log.Ltime)
	// The simulator keeps every card. Collecting among those would show up as the program's delay.
	debug.SetGCPercent(800)
	p, err := readFlags()
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	results := &table{plan: p, figures: map[cell]float64{}}
	sound := within(ctx, "the benchmark", func(s *scope) { measure(s, p, results) })
	stop()
	results.print(os.Stdout)
	if !sound {
		os.Exit(1)
	}
}

func readFlags() (p plan, err error) {
	allRows := []string{"post", "click", "start", "request", "throughput", "status", "thread", "scale", "memory", "history", "calls", "balance", "tenants", "catchup", "shards"}
	allStores := []string{bbolt, postgres}
	rows := flag.String("rows", strings.Join(allRows, ","), "the `rows` to measure; scale has those before it take turns with a larger store")
	stores := flag.String("stores", strings.Join(allStores, ","), "the `stores` to measure")
	flag.StringVar(&p.peer, "peer", "", "the shell `command` of another stdio MESS server, to measure beside")
	flag.StringVar(&p.program, "program", "", "the `path` of a mess-relay to measure, in place of one built from this checkout")
	flag.IntVar(&p.few, "threads", 10_000, "the `number` of finished threads in the store; scale has ten times as many")
	flag.IntVar(&p.tenants, "tenants", 10_000, "the `number` of stored tenants in the rows balance and tenants, which are one run, and in shards; catchup takes at most 2,000")
	flag.Float64Var(&p.rate, "rate", 23, "the `number` of requests a second in those")
	flag.DurationVar(&p.stretch, "stretch", 40*time.Second, "how `long` they run before a replica is killed, after that, and after it has joined again")
	flag.Parse()
	p.many = 10 * p.few
	if p.rows, err = choose("rows", *rows, allRows); err == nil {
		p.stores, err = choose("stores", *stores, allStores)
	}
	return p, err
}

func choose(flag, list string, known []string) ([]string, error) {
	chosen := strings.Split(list, ",")
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("-%s has %q: choose among %s", flag, name, strings.Join(known, ","))
		}
	}
	return chosen, nil
}

func measure(s *scope, p plan, results *table) {
	if p.program == "" {
		p.program = build(s)
	}
	p.program = must(filepath.Abs(p.program))
	if p.wants("memory") {
		s.part(alertmanager, func(s *scope) {
			results.column(alertmanager, p.few).memory(startAlertmanager(s).pid, idleMemory, idleOwn)
		})
	}
	if p.wants("calls") {
		s.part("calls", func(s *scope) { measureCalls(s, p.program, os.Stdout) })
	}
	if p.peer != "" {
		s.part(peer, func(s *scope) { measurePeer(s, p, results.column(peer, p.few)) })
	}
	if (p.wants("balance") || p.wants("tenants")) && slices.Contains(p.stores, postgres) {
		s.part("three replicas", func(s *scope) { measureFleet(s, p, results.column(postgres, p.few)) })
	}
	if p.wants("catchup") && slices.Contains(p.stores, postgres) {
		s.part("catch-up", func(s *scope) { measureCatchUp(s, p, results.column(postgres, p.few)) })
	}
	if p.wants("shards") && slices.Contains(p.stores, postgres) {
		s.part("shards", func(s *scope) { measureShards(s, p, results.column(postgres, p.few)) })
	}
	for _, store := range p.stores {
		s.part(store, func(s *scope) { measureStore(s, p, store, results) })
	}
}

// build makes the program as a release does.
func build(s *scope) string {
	path := filepath.Join(s.TempDir(), "mess-relay")
	cmd := exec.CommandContext(s.ctx, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", path, "messrelay/cmd/mess-relay")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(cmd.Run())
	return path
}

func measureStore(s *scope, p plan, store string, results *table) {
	database := func() string { return "" }
	if store == postgres {
		cluster := pgtest.StartDurable(s)
		database = func() string { return cluster.NewDatabase(s) }
	}
	defer func(began ticks) { results.column(store, p.few)(stolen, began.percentStolen()) }(readTicks())
	part := func(name string, rows func(*site)) {
		s.part(name, func(s *scope) { rows(newSite(s, p.program, database(), results.column(store, p.few))) })
	}

	if p.wants("memory") {
		part("idle", (*site).measureIdle)
		part("crowd", (*site).measureCrowd)
	}
	if p.wants("history") {
		s.part("history", func(s *scope) { measureHistory(s, p, database, results.column(store, p.few)) })
	}
	sizes := []int{p.few}
	if p.wants("scale") {
		sizes = append(sizes, p.many)
	}
	rows := slices.DeleteFunc(slices.Clone(rowsWithHistory), func(r row) bool { return !p.wants(r.name) })
	if len(rows) == 0 {
		return
	}
	s.part("with history", func(s *scope) {
		var sites []*site
		for _, threads := range sizes {
			site := newSite(s, p.program, database(), results.column(store, threads))
			site.seed(threads)
			sites = append(sites, site)
		}
		measureWithHistory(sites, rows)
	})
}
