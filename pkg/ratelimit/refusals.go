package ratelimit

import (
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
)

// maxRefusalAge bounds how long memory can disagree with a Redis that was emptied.
const maxRefusalAge = time.Second

// usageKey is a Redis key in two parts, which spares joining them for a look-up.
type usageKey struct{ rulePrefix, key string }

// refusals remembers whom Redis refused. Usage only falls with time, so a
// refusal stands until its wait is over, whatever other processes do.
type refusals struct {
	known *otter.Cache[usageKey, refusal]
	// latest lets calls skip the look-up while nobody is being refused.
	latest atomic.Pointer[time.Time]
}

type refusal struct {
	result          Result
	cost            int64
	received, until time.Time
}

func newRefusals(maxKeys int) *refusals {
	return &refusals{known: otter.Must(&otter.Options[usageKey, refusal]{MaximumSize: maxKeys})}
}

func (r *refusals) remember(set *ruleSet, rule int, call request, result Result, sent time.Time) {
	now := time.Now()
	r.known.Set(usageKey{set.rulePrefixes[rule], call.keys[rule]},
		refusal{result: result, cost: call.cost, received: now, until: sent.Add(min(result.RetryAfter, maxRefusalAge))})
	r.latest.Store(&now)
}

func (r *refusals) find(set *ruleSet, call request) (longest Result, found bool) {
	if latest := r.latest.Load(); latest == nil || time.Since(*latest) > maxRefusalAge {
		return Result{}, false
	}
	now := time.Now()
	for i := range min(len(call.keys), len(set.rules)) {
		known, ok := r.known.GetIfPresent(usageKey{set.rulePrefixes[i], call.keys[i]})
		if !ok || known.cost != call.cost || known.result.Rule != set.rules[i] || !now.Before(known.until) {
			continue
		}
		known.result.RetryAfter -= now.Sub(known.received)
		known.result.ResetAfter -= now.Sub(known.received)
		if known.result.RetryAfter > longest.RetryAfter {
			longest, found = known.result, true
		}
	}
	return longest, found
}
