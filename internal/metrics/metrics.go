// Package metrics tells Prometheus how each tenant is doing. Gauges are read
// from the store at each scrape, so they are right after a restart.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"messrelay/relay"
	"messrelay/relay/auth"
	"messrelay/store"
)

// Metrics watches a relay's store until it is closed.
type Metrics struct {
	relay   *relay.Relay
	store   store.Store
	clock   clockwork.Clock
	process *prometheus.Registry
	timings timings
	began   time.Time
	// Close stops the watching.
	Close func()
}

// New makes Metrics. Call Track for each tenant of the file before it starts.
func New(r *relay.Relay, s store.Store, clock clockwork.Clock) *Metrics {
	m := &Metrics{relay: r, store: s, clock: clock, began: clock.Now(), process: prometheus.NewRegistry()}
	m.process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.Close = s.Watch(m.observe)
	return m
}

// Serve shows the bearer of an issued token its tenant, and anyone else the watched
// tenants and the process. An agent's token gets nothing unless it is read-only, as one
// for a scraper is.
func (m *Metrics) Serve(w http.ResponseWriter, r *http.Request, caller auth.Principal) error {
	registry := prometheus.NewRegistry()
	tenants, shown := []store.Tenant{caller.Tenant}, prometheus.Gatherers{registry}
	if caller.Token == "" {
		tenants, shown = m.relay.Watched(), append(shown, m.process)
		if m.measureShare(promauto.With(registry)); r.URL.Query().Get("only") == "process" {
			tenants = nil
		}
	} else if err := m.relay.As(caller).Admit(r.Context(), "metrics", auth.ReadTotals); err != nil {
		return err
	}
	for _, tenant := range tenants {
		into := prometheus.WrapRegistererWith(prometheus.Labels{"tenant": string(tenant)}, registry)
		into.MustRegister(prometheus.CollectorFunc(m.timings.of(tenant).collect))
		if err := m.measure(r.Context(), tenant, promauto.With(into)); err != nil {
			return err
		}
	}
	promhttp.HandlerFor(shown, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	return nil
}

func (m *Metrics) measureShare(into promauto.Factory) {
	share := m.relay.Share()
	tenants := into.NewGaugeVec(prometheus.GaugeOpts{Name: "mess_replica_tenants", Help: "The tenants whose work this process does."}, []string{"state"})
	tenants.WithLabelValues("awake").Set(float64(share.Awake))
	tenants.WithLabelValues("asleep").Set(float64(share.Tenants - share.Awake))
	receives := into.NewGaugeVec(prometheus.GaugeOpts{Name: "mess_replica_receives", Help: "1 if this process receives the bot's events."}, []string{"connection"})
	for name, here := range share.Connections {
		receives.WithLabelValues(name).Set(oneIf(here))
	}
}

func (m *Metrics) measure(ctx context.Context, tenant store.Tenant, into promauto.Factory) error {
	gauges := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return into.NewGaugeVec(prometheus.GaugeOpts{Namespace: "mess", Name: name, Help: help}, labels)
	}
	usage, err := m.store.Usage(ctx, tenant)
	if err != nil {
		return err
	}
	gauges("open_requests", "Requests that are not final.").WithLabelValues().Set(float64(usage.Open))
	gauges("attachment_bytes", "The size of all stored files.").WithLabelValues().Set(float64(usage.BlobBytes))

	depth := gauges("queue_depth", "Cards with work left to do.", "destination")
	age := gauges("queue_age_seconds", "How long the oldest of them has waited.", "destination")
	up := gauges("destination_up", "1 unless cards cannot be posted there.", "destination")
	online := gauges("connection_up", "1 while the bot receives events.", "connection")
	for _, way := range m.relay.Ways(tenant) {
		depth.WithLabelValues(way.Destination).Set(0)
		age.WithLabelValues(way.Destination).Set(0)
		up.WithLabelValues(way.Destination).Set(oneIf(way.Works))
		if way.Connection != "" {
			online.WithLabelValues(way.Connection).Set(oneIf(way.Online))
		}
	}

	backlog, _, err := m.store.List(ctx, tenant, store.Query{Set: store.Undelivered, Kind: store.AnyKind})
	longest := map[string]time.Duration{}
	for _, r := range backlog {
		for _, d := range r.Deliveries {
			if d.Unfinished() {
				longest[d.Destination] = max(longest[d.Destination], m.clock.Since(d.Queued))
				depth.WithLabelValues(d.Destination).Inc()
				age.WithLabelValues(d.Destination).Set(longest[d.Destination].Seconds())
			}
		}
	}
	return err
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
