// Package report is a drill's result, and how it is shown: as it goes, as text,
// as JSON and as a page.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/seckill-go/seckill/services/drill/internal/check"
	"github.com/seckill-go/seckill/services/drill/internal/crowd"
)

const maxExamples = 20

// Result is what --json prints.
type Result struct {
	OK bool `json:"ok"`
	// Failures is why it is not OK. Notes are what else the reader should know.
	Failures []string  `json:"failures"`
	Notes    []string  `json:"notes"`
	Promises []Verdict `json:"promises"`

	Sale        string    `json:"sale"`
	Seed        uint64    `json:"seed"`
	Targets     []string  `json:"targets"`
	Connections int       `json:"connections"`
	Began       time.Time `json:"began"`
	Seconds     float64   `json:"seconds"`
	crowd.Counts
	Checked check.Checked `json:"checked"`

	// Capacity is the figures of the crowd's arrival, or of a ramp's best step. NoCapacity is why there are none.
	Capacity   *crowd.Figures `json:"capacity,omitzero"`
	NoCapacity string         `json:"no_capacity,omitzero"`
	Steps      []Step         `json:"ramp,omitzero"`
	Faults     []Fault        `json:"faults,omitzero"`
	Samples    []Sample       `json:"samples"`
}

// Verdict is on one promise.
type Verdict struct {
	Promise string `json:"promise"`
	Title   string `json:"title"`
	// Verdict is "kept", "broken" or "not checked".
	Verdict  string    `json:"verdict"`
	Breaches []*Breach `json:"breaches,omitzero"`
}

// Breach is the findings of one kind.
type Breach struct {
	Kind    check.Kind `json:"kind"`
	Meaning string     `json:"meaning"`
	Count   int64      `json:"count"`
	// Concerns is the first of the orders or, where there is no order, buyers.
	Concerns []string `json:"concerns"`
}

// Step is one rate of a ramp.
type Step struct {
	crowd.Figures
	Held bool `json:"held"`
}

// Fault is one fault, or two at once. Its times are seconds since the drill began.
type Fault struct {
	Name  string  `json:"name"`
	Began float64 `json:"began"`
	Ended float64 `json:"ended"`
	// Recovery is the seconds from its end until every instance had sold again.
	Recovery float64 `json:"recovery_seconds"`
	// Placed and Failed are the orders placed, and the purchases that got a 5xx or no answer, while it lasted.
	Placed   int   `json:"orders_placed"`
	Failed   int   `json:"purchases_failed"`
	Lost     int64 `json:"orders_lost"`
	Oversold int64 `json:"units_oversold"`
	Stranded int64 `json:"units_stranded"`
	// Problem is how the service failed to ride it out, if it did.
	Problem string `json:"problem,omitzero"`
}

// Sample is the stretch of time that ended At seconds into the drill.
type Sample struct {
	At float64 `json:"at"`
	crowd.Figures
	// Stock is nil if the admin API did not answer.
	Stock *Stock `json:"stock,omitzero"`
}

// Stock is the item's counters.
type Stock struct {
	Available int64 `json:"available"`
	Held      int64 `json:"held"`
	Sold      int64 `json:"sold"`
}

// Milliseconds is a duration in the unit of latencies.
func Milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// Fail makes the result not OK.
func (r *Result) Fail(format string, args ...any) {
	r.OK, r.Failures = false, append(r.Failures, fmt.Sprintf(format, args...))
}

// Judge gives the verdicts, once all else is filled in.
func (r *Result) Judge(findings []check.Finding, withDispatch bool) {
	r.OK = true
	for i, title := range []string{
		"No oversell", "201 means committed", "No undersell",
		"Retries are safe", "An order ends once", "Events follow commits",
	} {
		r.Promises = append(r.Promises, Verdict{Promise: fmt.Sprint("P", i+1), Title: title, Verdict: "kept"})
	}
	if !withDispatch {
		r.Promises[5].Verdict = "not checked"
		r.Notes = append(r.Notes, "Set SECKILL_DISPATCH_URL to check P6, by the shipments.")
	}
	for _, finding := range findings {
		r.Promises[slices.IndexFunc(r.Promises, func(v Verdict) bool {
			return v.Promise == finding.Kind.Promise()
		})].add(finding)
		r.blame(finding)
	}
	for _, verdict := range r.Promises {
		if verdict.Verdict == "broken" {
			r.Fail("%s is broken.", verdict.Promise)
		}
	}
	if len(r.Unexpected) > 0 {
		r.Fail("Some answers make no sense for their request: %s.", byCount(r.Unexpected))
	}
	r.judgeFaults()
	r.judgeCapacity()
}

func (v *Verdict) add(finding check.Finding) {
	i := slices.IndexFunc(v.Breaches, func(b *Breach) bool { return b.Kind == finding.Kind })
	if i < 0 {
		i = len(v.Breaches)
		v.Breaches = append(v.Breaches, &Breach{Kind: finding.Kind, Meaning: finding.Kind.Meaning()})
	}
	breach := v.Breaches[i]
	v.Verdict, breach.Count = "broken", breach.Count+max(finding.Units, 1)
	if whom := cmp.Or(finding.Order, finding.Buyer); whom != "" && len(breach.Concerns) < maxExamples {
		breach.Concerns = append(breach.Concerns, whom)
	}
}

// blame charges a finding to the first fault that the service had not yet recovered from, or else to the last.
func (r *Result) blame(finding check.Finding) {
	for i := range r.Faults {
		if fault := &r.Faults[i]; finding.At.Seconds() <= fault.Ended+fault.Recovery || i == len(r.Faults)-1 {
			switch finding.Kind {
			case check.OrderLost:
				fault.Lost++
			case check.Oversold:
				fault.Oversold += finding.Units
			case check.Stranded:
				fault.Stranded += finding.Units
			}
			return
		}
	}
}

func (r *Result) judgeFaults() {
	if r.GaveUp > 0 {
		r.Fail("%d requests failed however often they were retried.", r.GaveUp)
	}
	if len(r.Faults) == 0 {
		return
	}
	verdict := Verdict{Promise: "P7", Title: "Only MySQL is needed", Verdict: "kept"}
	for _, fault := range r.Faults {
		if fault.Problem != "" {
			verdict.Verdict = "broken"
			r.Fail("%s: %s.", fault.Name, fault.Problem)
		}
	}
	r.Promises = append(r.Promises, verdict)
}

func (r *Result) judgeCapacity() {
	if r.Shut > 0 && r.NoCapacity == "" {
		r.NoCapacity = fmt.Sprintf(
			"a proxy, or a limit on addresses, refused %d requests. Let the drill's address past that limit", r.Shut)
	}
	if r.NoCapacity != "" {
		r.Capacity, r.Steps = nil, nil
	}
	if r.Capacity == nil {
		return
	}
	// What bounds a ramp is whatever made it miss its lowest missed rate.
	bound := *r.Capacity
	for _, step := range r.Steps {
		if !step.Held {
			bound = step.Figures
		}
	}
	if bound.Bottleneck != "" {
		r.Notes = append(r.Notes, "The drill itself was a bottleneck: "+bound.Bottleneck+
			". The deployment may take more; give the drill a machine of its own.")
	} else if bound.PlannedRate > 0 && bound.Queued > 0.5 {
		r.Notes = append(r.Notes, fmt.Sprintf(
			"At %d buyers a second, %.0f%% of the latency was the wait for one of the drill's %d connections. "+
				"If the deployment had capacity to spare, the drill was the bottleneck: "+
				"raise --connections.", bound.PlannedRate, 100*bound.Queued, r.Connections))
	}
}

// Require fails a result that misses a goal. A goal of 0 is none.
func (r *Result) Require(minRate float64, maxP99 time.Duration) {
	if r.Capacity == nil {
		if minRate > 0 || maxP99 > 0 {
			r.Fail("There is no capacity figure to meet the goal with.")
		}
		return
	}
	if r.Capacity.Rate < minRate {
		r.Fail("The rate, %.0f a second, is below --min-rate %.0f.", r.Capacity.Rate, minRate)
	}
	if maxP99 > 0 && r.Capacity.Latency.P99 > Milliseconds(maxP99) {
		r.Fail("The p99, %.1f ms, is above --max-p99 %v.", r.Capacity.Latency.P99, maxP99)
	}
}
