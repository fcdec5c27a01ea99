package metrics

import (
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"messrelay/mess"
	"messrelay/store"
)

func TestARequestThatAnEarlierRunLeftOpenIsTimedOnce(t *testing.T) {
	began, s := time.Now(), new(timings).of("home")
	endedAt := func(ref mess.Ref, at time.Time) store.Record {
		return store.Record{Thread: mess.Thread{
			Envelope: mess.Envelope{Ref: ref, Status: mess.Completed, Created: began.Add(-time.Hour), Updated: at},
			History:  []mess.Event{{Action: string(mess.Completed), At: at}},
		}}
	}
	for range 2 {
		s.observe(endedAt("left open", began.Add(time.Minute)), began, began.Add(time.Minute))
		s.observe(endedAt("ended before", began.Add(-time.Minute)), began, began.Add(time.Minute))
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(s.collect))
	families, err := registry.Gather()
	if err != nil || len(families) != 1 || families[0].Metric[0].Histogram.GetSampleSum() != 61*60 {
		t.Fatalf("want one answer of 61 minutes, got %v, %v", families, err)
	}
	for _, b := range families[0].Metric[0].Histogram.Bucket {
		if (b.GetCumulativeCount() == 1) != (b.GetUpperBound() > 3600) {
			t.Errorf("61 minutes are miscounted in %v", b)
		}
	}
}
