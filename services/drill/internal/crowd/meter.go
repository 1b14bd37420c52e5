package crowd

import (
	"cmp"
	"maps"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/seckill-go/seckill/services/drill/internal/history"
)

// Counts are of every request that a crowd made.
type Counts struct {
	Requests int `json:"requests"`
	// Purchases is purchase attempts, and Answers the same by code: "created" (201),
	// "repeated" (200), a refusal's code, "no_answer", or "http_502" and the like from a proxy.
	Purchases int            `json:"purchase_attempts"`
	Answers   map[string]int `json:"answers"`
	// RateLimited is the purchases that got rate_limited, by level.
	RateLimited map[string]int `json:"rate_limited"`
	// Unexpected is answers, to any request, that it should never get, by code.
	Unexpected map[string]int `json:"unexpected"`
	// Shut is requests that a proxy, or a limit on addresses, refused.
	Shut int `json:"refused_by_address_or_proxy"`
	// GaveUp is requests whose retries all failed.
	GaveUp int `json:"gave_up"`
}

// Figures are of the purchases in a stretch of time.
type Figures struct {
	Seconds float64        `json:"seconds"`
	Answers map[string]int `json:"answers"`
	// Failed is purchases that got a 5xx or no answer. Rate is the others, a second.
	Failed  int     `json:"failed"`
	Rate    float64 `json:"rate"`
	Latency Latency `json:"latency_ms"`

	// The rest is set for a wave.

	Buyers      int `json:"buyers,omitzero"`
	PlannedRate int `json:"planned_buyers_per_second,omitzero"`
	// Queued is the share of all the latency that was spent waiting for a free connection.
	Queued float64 `json:"queued_share,omitzero"`
	// Bottleneck is why the drill itself held the figures down, if it did.
	Bottleneck string `json:"drill_bottleneck,omitzero"`
}

// Latency is in milliseconds, and leaves out the bots.
type Latency struct {
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p99_9"`
	Max  float64 `json:"max"`
}

// Meter counts answers three ways: in all, in the current wave, and since the last Sample.
type Meter struct {
	mu           sync.Mutex
	counts       Counts
	wave, sample *tally
}

func newMeter() Meter {
	return Meter{
		counts: Counts{Answers: map[string]int{}, RateLimited: map[string]int{}, Unexpected: map[string]int{}},
		wave:   newTally(), sample: newTally(),
	}
}

// Counts is the totals so far.
func (m *Meter) Counts() Counts {
	m.mu.Lock()
	defer m.mu.Unlock()
	counts := m.counts
	counts.Answers = maps.Clone(counts.Answers)
	counts.RateLimited = maps.Clone(counts.RateLimited)
	counts.Unexpected = maps.Clone(counts.Unexpected)
	return counts
}

// Sample is the figures since the last call, which was that long ago.
func (m *Meter) Sample(since time.Duration) Figures { return m.take(&m.sample).figures(since) }

func (m *Meter) beginWave()                         { m.take(&m.wave) }
func (m *Meter) endWave(took time.Duration) Figures { return m.take(&m.wave).figures(took) }

func (m *Meter) take(which **tally) *tally {
	fresh := newTally()
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := *which
	*which = fresh
	return taken
}

func (m *Meter) gaveUp() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts.GaveUp++
}

func (m *Meter) count(a answer, planned time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts.Requests++
	if a.Outcome == history.Unexpected {
		m.counts.Unexpected[a.code]++
	}
	if a.shut() && a.Action != history.ListOrders { // that is the probe, which asks for it
		m.counts.Shut++
	}
	if !a.Action.Buys() {
		return
	}
	m.counts.Purchases++
	m.counts.Answers[a.code]++
	if a.code == "rate_limited" {
		m.counts.RateLimited[a.level]++
	}
	m.wave.add(a, cmp.Or(planned, a.Sent))
	m.sample.add(a, cmp.Or(planned, a.Sent))
}

type tally struct {
	answers       map[string]int
	failed, all   int
	micros        *hdrhistogram.Histogram
	total, queued time.Duration
}

func newTally() *tally {
	return &tally{answers: map[string]int{}, micros: hdrhistogram.New(1, time.Hour.Microseconds(), 2)}
}

func (t *tally) add(a answer, planned time.Duration) {
	t.answers[a.code]++
	if t.all++; a.Outcome == history.Unknown {
		t.failed++
	}
	if a.Action == history.BuyWithoutKey { // the service makes a bot's clicks wait for each other, on purpose
		return
	}
	t.total, t.queued = t.total+a.Answered-planned, t.queued+a.Sent-planned
	_ = t.micros.RecordValue(min(a.Answered-planned, time.Hour).Microseconds()) // it is in range
}

func (t *tally) figures(took time.Duration) Figures {
	at := func(percentile float64) float64 { return float64(t.micros.ValueAtPercentile(percentile)) / 1000 }
	return Figures{
		Seconds: took.Seconds(), Answers: t.answers, Failed: t.failed,
		Rate:    float64(t.all-t.failed) / took.Seconds(),
		Latency: Latency{P50: at(50), P90: at(90), P99: at(99), P999: at(99.9), Max: at(100)},
		Queued:  float64(t.queued) / float64(max(t.total, 1)),
	}
}
