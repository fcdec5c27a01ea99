package metrics

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"messrelay/mess"
	"messrelay/store"
)

var (
	deliverySeconds = &family{
		prometheus.NewDesc("mess_delivery_seconds", "From queueing a request's card until it stands.", []string{"destination"}, nil),
		[]float64{0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600},
	}
	answerSeconds = &family{
		prometheus.NewDesc("mess_answer_seconds", "From making a request until its final status.", []string{"status"}, nil),
		[]float64{5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600},
	}
)

// timings holds each tenant's histograms. The zero value is ready.
type timings struct {
	mu      sync.Mutex
	tenants map[store.Tenant]*stopwatch
}

// stopwatch times one tenant's requests, by comparing each record with its last version.
type stopwatch struct {
	tracking sync.Once

	mu    sync.Mutex
	times histograms
	// running holds the requests that are open, or have ended with cards still under way. Those
	// that an earlier run left open stay, so as to be counted once.
	running map[mess.Ref]progress
}

type progress struct {
	// posted holds the destinations whose card stands.
	posted []string
	ended  bool
}

func (t *timings) of(tenant store.Tenant) *stopwatch {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.tenants == nil {
		t.tenants = map[store.Tenant]*stopwatch{}
	}
	if t.tenants[tenant] == nil {
		t.tenants[tenant] = &stopwatch{running: map[mess.Ref]progress{}, times: histograms{}}
	}
	return t.tenants[tenant]
}

// Track takes up the cards that an earlier run left to be posted, the first time that it is called.
func (m *Metrics) Track(ctx context.Context, tenant store.Tenant) (err error) {
	s := m.timings.of(tenant)
	s.tracking.Do(func() {
		var open []store.Record
		open, _, err = m.store.List(ctx, tenant, store.Query{Set: store.Open})
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, r := range open {
			s.running[r.Thread.Ref] = progressOf(r)
		}
	})
	return err
}

func (m *Metrics) observe(tenant store.Tenant, r store.Record) {
	m.timings.of(tenant).observe(r, m.began, m.clock.Now())
}

func (s *stopwatch) observe(r store.Record, began, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := r.Thread
	before, known := s.running[t.Ref]
	inherited := t.Created.Before(began) && slices.ContainsFunc(t.History, func(e mess.Event) bool {
		return e.Action == string(t.Status) && e.At.After(began)
	})
	for _, d := range r.Deliveries {
		if known && d.Post.ID != "" && !slices.Contains(before.posted, d.Destination) {
			s.times.observe(deliverySeconds, d.Destination, now.Sub(d.Queued))
		}
	}
	if (known || inherited) && !before.ended && t.Status.Final() {
		s.times.observe(answerSeconds, string(t.Status), t.Updated.Sub(t.Created))
	}
	if !t.Status.Final() || inherited || known && r.Undelivered() {
		s.running[t.Ref] = progressOf(r)
	} else {
		delete(s.running, t.Ref)
	}
}

func (s *stopwatch) collect(into chan<- prometheus.Metric) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.times.collect(into)
}

func progressOf(r store.Record) progress {
	p := progress{ended: r.Thread.Status.Final()}
	for _, d := range r.Deliveries {
		if d.Post.ID != "" {
			p.posted = append(p.posted, d.Destination)
		}
	}
	return p
}
