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
	received, until time.Time
}

func newRefusals(maxKeys int) *refusals {
	return &refusals{known: otter.Must(&otter.Options[usageKey, refusal]{MaximumSize: maxKeys})}
}

func (r *refusals) remember(l *Limiter, rule int, call request, result Result, sent time.Time) {
	now := time.Now()
	r.known.Set(usageKey{l.rulePrefixes[rule], call.keys[rule]},
		refusal{result: result, received: now, until: sent.Add(min(result.RetryAfter, maxRefusalAge))})
	r.latest.Store(&now)
}

func (r *refusals) find(l *Limiter, keys []string) (longest Result, found bool) {
	if latest := r.latest.Load(); latest == nil || time.Since(*latest) > maxRefusalAge {
		return Result{}, false
	}
	now := time.Now()
	for i := range min(len(keys), len(l.rules)) {
		known, ok := r.known.GetIfPresent(usageKey{l.rulePrefixes[i], keys[i]})
		if !ok || known.result.Rule != l.rules[i] || !now.Before(known.until) {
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
