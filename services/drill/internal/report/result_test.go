package report

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seckill-go/seckill/services/drill/internal/check"
	"github.com/seckill-go/seckill/services/drill/internal/crowd"
)

func TestFindingsAreChargedToTheirFaults(t *testing.T) {
	r := Result{Faults: []Fault{{Began: 2, Ended: 4, Recovery: 1}, {Began: 6, Ended: 8, Problem: "it was slow"}}}
	r.Judge([]check.Finding{
		{Kind: check.OrderLost, Order: "a", At: time.Second}, // promised just before the fault that lost it
		{Kind: check.Oversold, Order: "b", At: 4500 * time.Millisecond, Units: 2},
		{Kind: check.Stranded, Buyer: "ann", At: time.Minute, Units: 3},
	}, true)
	if a, b := r.Faults[0], r.Faults[1]; a.Lost != 1 || a.Oversold != 2 ||
		a.Stranded != 0 || b.Lost != 0 || b.Oversold != 0 || b.Stranded != 3 {
		t.Errorf("%+v", r.Faults)
	}
	var verdicts []string
	for _, promise := range r.Promises {
		verdicts = append(verdicts, promise.Verdict)
	}
	want := []string{"broken", "broken", "broken", "kept", "kept", "kept", "broken"}
	if r.OK || !slices.Equal(verdicts, want) || !strings.Contains(r.Text(), `"ann"`) {
		t.Error(r.Text())
	}
}

func TestGoalsAndWhatHeldTheFiguresDown(t *testing.T) {
	for _, c := range []struct {
		result  Result
		minRate float64
		maxP99  time.Duration
		ok      bool
		says    string
	}{
		{
			Result{Capacity: &crowd.Figures{Rate: 100, Latency: crowd.Latency{P99: 20}}}, 100,
			20 * time.Millisecond, true, "passed",
		},
		{Result{Capacity: &crowd.Figures{Rate: 99}}, 100, 0, false, "below --min-rate"},
		{
			Result{Capacity: &crowd.Figures{Latency: crowd.Latency{P99: 21}}}, 0,
			20 * time.Millisecond, false, "above --max-p99",
		},
		{
			Result{Capacity: &crowd.Figures{Bottleneck: "it was busy"}}, 0,
			0, true, "The drill itself was a bottleneck: it was busy",
		},
		{Result{
			Capacity: &crowd.Figures{}, Steps: []Step{{Figures: crowd.Figures{PlannedRate: 500, Queued: 0.9}}},
		}, 0, 0, true, "raise --connections"},
		{Result{Counts: crowd.Counts{GaveUp: 1}}, 0, 0, false, "however often they were retried"},
		{
			Result{Counts: crowd.Counts{Unexpected: map[string]int{"unauthenticated": 2}}}, 0,
			0, false, "2 unauthenticated",
		},
	} {
		if c.result.Capacity != nil {
			c.result.Capacity.Seconds = 1
		}
		c.result.Judge(nil, true)
		if c.result.Require(c.minRate, c.maxP99); c.result.OK != c.ok || !strings.Contains(c.result.Text(), c.says) {
			t.Errorf("want %q in: %s", c.says, c.result.Text())
		}
	}
}
