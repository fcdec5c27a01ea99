package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// histograms holds bare counts. Prometheus's own take about 7 KB for each tenant, of which there may be thousands.
type histograms map[series]*histogram

// family is a metric with one label, and the upper bounds of its buckets.
type family struct {
	desc   *prometheus.Desc
	bounds []float64
}

type series struct {
	*family
	label string
}

type histogram struct {
	count  uint64
	sum    float64
	atMost []uint64
}

func (all histograms) observe(f *family, label string, took time.Duration) {
	h, seconds := all[series{f, label}], max(0, took.Seconds())
	if h == nil {
		h = &histogram{atMost: make([]uint64, len(f.bounds))}
		all[series{f, label}] = h
	}
	h.count, h.sum = h.count+1, h.sum+seconds
	for i, bound := range f.bounds {
		if seconds <= bound {
			h.atMost[i]++
		}
	}
}

func (all histograms) collect(into chan<- prometheus.Metric) {
	for s, h := range all {
		buckets := map[float64]uint64{}
		for i, bound := range s.bounds {
			buckets[bound] = h.atMost[i]
		}
		into <- prometheus.MustNewConstHistogram(s.desc, h.count, h.sum, buckets, s.label)
	}
}
