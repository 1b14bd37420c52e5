package check

import (
	"slices"
	"time"

	"github.com/seckill-go/seckill/services/drill/internal/history"
)

const tick = 10 * time.Millisecond

// timeline bounds the free units in each tick of a drill. Until sum, it holds the changes.
type timeline struct {
	end             time.Duration
	atLeast, atMost []int64
	// taker is an order that a buyer was told of just before each tick.
	taker []string
}

func newTimeline(end time.Duration, supplies []history.Supply) timeline {
	ticks := end/tick + 2
	t := timeline{end: end, atLeast: make([]int64, ticks), atMost: make([]int64, ticks), taker: make([]string, ticks)}
	for _, s := range supplies {
		t.change(s.Units, s.Sent, s.Answered)
	}
	return t
}

// change adds free units, or takes them, at some moment between two times. Each
// bound takes the moment that keeps it true for the whole of a tick.
func (t timeline) change(units int64, earliest, latest time.Duration) {
	soon, late := t.atMost, t.atLeast
	if units < 0 {
		soon, late = late, soon
	}
	if earliest <= t.end {
		soon[earliest/tick] += units
	}
	if latest <= t.end {
		late[latest/tick+1] += units
	}
}

func (t timeline) hold(id string, l life) {
	t.change(-1, l.asked, l.told)
	t.change(+1, l.keptTill, l.goneBy)
	t.taker[l.told/tick+1] = id
}

func (t timeline) sum() {
	for i := 1; i < len(t.atLeast); i++ {
		t.atLeast[i] += t.atLeast[i-1]
		t.atMost[i] += t.atMost[i-1]
	}
}

// oversold has a finding each time that the shortfall is the worst yet.
func (t timeline) oversold() (findings []Finding) {
	var worst int64
	for i, free := range t.atMost {
		if free < worst {
			findings = append(findings,
				Finding{Kind: Oversold, Order: t.taker[i], At: time.Duration(i) * tick, Units: worst - free})
			worst = free
		}
	}
	return findings
}

// surelyFree is how many units were free for all of a span.
func (t timeline) surelyFree(from, to time.Duration) int64 {
	return slices.Min(t.atLeast[max(0, from/tick) : to/tick+1])
}

// outages marks each second in which requests failed and none got an order or
// made a payment: that is how MySQL or every instance being down looks from outside.
type outages []bool

func findOutages(end time.Duration, buyers [][]history.Attempt) outages {
	down, served := make(outages, end/time.Second+1), make([]bool, end/time.Second+1)
	for _, attempts := range buyers {
		for _, a := range attempts {
			if a.Status != history.Unsaid {
				served[a.Answered/time.Second] = true
			}
			for second := a.Sent / time.Second; a.Outcome == history.Unknown &&
				second <= a.Answered/time.Second; second++ {
				down[second] = true
			}
		}
	}
	for second := range down {
		down[second] = down[second] && !served[second]
	}
	return down
}

// between allows a second more, because an outage ends within one that it does not fill.
func (o outages) between(from, to time.Duration) bool {
	return slices.Contains(o[max(0, from/time.Second-1):to/time.Second+1], true)
}
