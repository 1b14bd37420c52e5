// Package ratelimit limits calls across processes through Redis.
//
// A Limiter holds rules, each with one of five algorithms, and charges a call to
// all of them or to none. Concurrent calls share one round trip, and a lone call
// waits for no other. A caller that Redis has just refused is refused again from
// memory. Time is Redis's, every key has a TTL, and a re-sent script charges once.
//
// While Redis is out of reach, each process limits alone, by a token bucket of
// the same rate; see Fallback. It goes back to Redis by itself.
//
// On Redis Cluster, a limiter's name is the hash tag of all its keys. That is what
// keeps a call all or nothing, and it puts one limiter on one node. To spread the
// load, use several names, such as one for each tenant.
package ratelimit

import (
	"cmp"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/pkg/redisconn"
)

// Fallback is what a Store does while Redis is out of reach.
type Fallback int

const (
	// LimitInMemory treats each rule as a token bucket of this process alone.
	LimitInMemory Fallback = iota
	// RefuseAll refuses every call, with a RetryAfter of one second.
	RefuseAll
	// AdmitAll admits every call.
	AdmitAll
)

// Options configure a Store. The zero value is ready to use.
type Options struct {
	// Prefix starts every Redis key ("ratelimit").
	Prefix string
	// Timeout is how long to wait for Redis before using Fallback (100 ms).
	Timeout  time.Duration
	Fallback Fallback
	// MaxKeys bounds what is kept in memory, for known refusals and for limiting
	// without Redis (100,000 each). Past it, the least used keys are forgotten.
	MaxKeys int
}

// Store keeps the usage of any number of limiters.
type Store struct {
	client   redis.UniversalClient
	options  Options
	batches  *batch.Batcher[*ruleSet, request, Result]
	refusals *refusals
	buckets  *buckets
}

// New returns a Store on client. With a nil client it limits from memory alone.
func New(client redis.UniversalClient, options Options) *Store {
	options.Prefix = cmp.Or(options.Prefix, "ratelimit")
	options.Timeout = cmp.Or(options.Timeout, redisconn.DefaultTimeout)
	options.MaxKeys = cmp.Or(options.MaxKeys, 100_000)
	s := &Store{options: options, refusals: newRefusals(options.MaxKeys), buckets: newBuckets(options.MaxKeys)}
	if client != nil {
		s.client = redisconn.Guard(client, options.Timeout)
	}
	s.batches = batch.New(s.decide, batch.Options[request]{MaxBatch: maxBatch, Inline: true, Overlap: true})
	return s
}

// Close waits for the calls under way. It leaves the Redis client open.
func (s *Store) Close() { s.batches.Close() }

// Result is the decision on one call.
type Result struct {
	Allowed bool
	// Rule is the rule that refuses for longest or, if the call is allowed, the
	// one with the least left. It is zero if no rule decided.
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
	// Degraded is Redis's error, if the Fallback decided.
	Degraded error
}
