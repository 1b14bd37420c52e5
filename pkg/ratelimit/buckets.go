package ratelimit

import (
	"math"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
)

// buckets limits without Redis. Every rule, whatever its algorithm, is a token
// bucket of the same rate and capacity.
type buckets struct {
	mu     sync.Mutex // makes a call's rules all or nothing
	levels *otter.Cache[usageKey, level]
}

type level struct {
	used float64
	at   time.Time
}

func newBuckets(maxKeys int) *buckets {
	return &buckets{levels: otter.Must(&otter.Options[usageKey, level]{MaximumSize: maxKeys})}
}

func (b *buckets) decide(set *ruleSet, call request) Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, cost := time.Now(), float64(call.cost)
	result := Result{Allowed: true}
	wait := func(rule Rule, units float64) time.Duration { return time.Duration(math.Ceil(rule.drain(units))) }
	report := func(rule Rule, used float64) {
		result.Rule, result.ResetAfter = rule, wait(rule, used)
		result.Remaining = max(0, int64(float64(rule.capacity())-used))
	}

	var used, excess [MaxRules]float64
	for i, rule := range set.rules {
		if last, ok := b.levels.GetIfPresent(usageKey{set.rulePrefixes[i], call.keys[i]}); ok {
			used[i] = max(0, last.used-float64(now.Sub(last.at))/rule.drain(1))
		}
		switch excess[i] = used[i] + cost - float64(rule.capacity()); {
		case excess[i] > 0 && rule.Shadow:
			result.Shadowed = append(result.Shadowed, rule.Name)
		case excess[i] > 0 && wait(rule, excess[i]) > result.RetryAfter:
			result.Allowed, result.RetryAfter = false, wait(rule, excess[i])
			report(rule, used[i])
		}
	}
	for i, rule := range set.rules {
		if !result.Allowed || excess[i] > 0 {
			continue
		}
		after := used[i]
		if !call.peek {
			after += cost
			b.levels.Set(usageKey{set.rulePrefixes[i], call.keys[i]}, level{after, now})
		}
		if rule.Shadow {
			continue
		}
		if rule.Algorithm == LeakyBucket {
			result.Delay = max(result.Delay, wait(rule, used[i]))
		}
		if result.Rule.Name == "" || int64(float64(rule.capacity())-after) < result.Remaining {
			report(rule, after)
		}
	}
	return result
}
