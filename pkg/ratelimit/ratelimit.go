// Package ratelimit limits calls across processes through Redis.
//
// A Limiter holds several rules, and charges a call to all of them or to none.
// Concurrent calls share one round trip, and a lone call waits for no other. A
// caller that Redis has just refused is refused again from memory. While Redis
// is out of reach, each process limits alone, by a token bucket of the same rate.
package ratelimit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/pkg/batch"
)

// Options configure a Store. The zero value is ready to use.
type Options struct {
	// Prefix starts every Redis key ("ratelimit").
	Prefix string
	// MaxKeys bounds what is kept in memory, for known refusals and for limiting
	// without Redis (100,000 each).
	MaxKeys int
}

// Store keeps the usage of any number of limiters.
type Store struct {
	client   redis.UniversalClient
	prefix   string
	batches  *batch.Batcher[*Limiter, request, Result]
	refusals *refusals
	buckets  *buckets
}

// New returns a Store on client. With a nil client it limits from memory alone.
func New(client redis.UniversalClient, options Options) *Store {
	maxKeys := cmp.Or(options.MaxKeys, 100_000)
	return &Store{
		client:   client,
		prefix:   cmp.Or(options.Prefix, "ratelimit"),
		batches:  batch.New((*Limiter).decide, batch.Options[request]{MaxBatch: maxBatch, Inline: true}),
		refusals: newRefusals(maxKeys),
		buckets:  newBuckets(maxKeys),
	}
}

// Close waits for the calls under way. It leaves the Redis client open.
func (s *Store) Close() { s.batches.Close() }

// Limiter applies a set of rules. It is cheap to build and never changes: to
// change a limit, build another of the same name, which inherits the usage.
type Limiter struct {
	store *Store
	// prefix carries the name as a hash tag, which keeps a call's keys in one
	// slot of a Redis Cluster.
	prefix       string
	rules        []Rule
	rulePrefixes []string
}

// Limiter builds a limiter. The error of an invalid rule wraps a *RuleError.
func (s *Store) Limiter(name string, rules ...Rule) (*Limiter, error) {
	if !validName.MatchString(name) {
		return nil, fmt.Errorf("ratelimit: name %q must be 1 to 100 letters, digits or _ . / -", name)
	}
	if len(rules) > MaxRules {
		return nil, fmt.Errorf("ratelimit: %d rules; the most is %d", len(rules), MaxRules)
	}
	l := &Limiter{store: s, prefix: s.prefix + ":limit:{" + name + "}:", rules: slices.Clone(rules)}
	for _, rule := range rules {
		prefix := fmt.Sprintf("%s%s:%s:%d:", l.prefix, rule.Name, rule.Algorithm, rule.Window.Microseconds())
		err := rule.Validate()
		if slices.Contains(l.rulePrefixes, prefix) {
			err = &RuleError{"name", "is used twice with the same algorithm and window"}
		}
		if err != nil {
			return nil, fmt.Errorf("ratelimit: rule %q: %w", rule.Name, err)
		}
		l.rulePrefixes = append(l.rulePrefixes, prefix)
	}
	return l, nil
}

// Result is the decision on one call.
type Result struct {
	Allowed bool
	// Rule is the rule that refuses for longest or, if the call is allowed, the
	// one with the least left. It is zero if no rule is in force.
	Rule Rule
	// Remaining is the units that Rule would admit now.
	Remaining int64
	// ResetAfter is the time until Rule is wholly unused, if nobody calls.
	ResetAfter time.Duration
	// RetryAfter is the time until a refused call would pass, if nobody else calls.
	RetryAfter time.Duration
	// Delay is how long an allowed call must wait in a leaky bucket's queue.
	Delay time.Duration
	// Shadowed names the shadow rules that would have refused.
	Shadowed []string
}

type request struct {
	keys []string
	cost int64
}

// Allow decides one call. It takes a key for each rule, in the rules' order:
// an address, a user's id, or "" for a rule that counts everyone together.
//
// A failure of Redis is not an error. The errors are the context's, a wrong
// number of keys, and batch.ErrFull when more than 16,384 calls are waiting.
func (l *Limiter) Allow(ctx context.Context, keys ...string) (Result, error) {
	call := request{keys: keys, cost: 1}
	switch {
	case len(keys) != len(l.rules):
		return Result{}, fmt.Errorf("ratelimit: %d keys for %d rules", len(keys), len(l.rules))
	case len(keys) == 0:
		return Result{Allowed: true}, nil
	case l.store.client == nil:
		return l.store.buckets.decide(l, call), nil
	}
	if result, known := l.KnownRefusal(keys...); known {
		return result, nil
	}
	return l.store.batches.Do(ctx, l, call)
}

// KnownRefusal reports, with no I/O, whether Redis has just refused one of these keys.
func (l *Limiter) KnownRefusal(keys ...string) (Result, bool) { return l.store.refusals.find(l, keys) }
