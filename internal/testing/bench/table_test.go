package main

import (
	"strings"
	"testing"
	"time"
)

func TestTheTableMarksWhatMissesItsTarget(t *testing.T) {
	results := &table{plan: plan{stores: []string{bbolt, postgres}, few: 10, many: 100}, figures: map[cell]float64{}}
	few, many := results.column(bbolt, 10), results.column(bbolt, 100)
	for _, record := range []recorder{few, results.column(postgres, 10)} {
		record(post, 2.8)
		record(theirPost, 1)
	}
	few(request, 1.5)
	many(request, 1.65)
	few(throughput, 2500)
	many(throughput, 1250)

	var out strings.Builder
	results.print(&out)
	for _, want := range []string{
		"median |  | 2.8 ms |", "| 3 times | 2.8 times |", "| 2.5 times |  | **2.8 times** |", "| 2 ms | 1.5 ms |", "| 3,000/s | **2,500/s** |",
		"| 1.65 ms, 1.1 times |", "| 1,250/s, **2 times** |",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is missing from:\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), idleMemory.work) {
		t.Errorf("a line that was not measured is in:\n%s", &out)
	}
}

func TestAPercentileIsBySortedRankAfterTheWarmUp(t *testing.T) {
	next := 111 * time.Millisecond
	took := sample(100, func() time.Duration { next -= time.Millisecond; return next })
	if median, high := took.median(), took.percentile(99); median != 50 || high != 99 {
		t.Errorf("of 1 to 100 ms, the median is %v and the 99th percentile %v", median, high)
	}
}
