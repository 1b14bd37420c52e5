// Package cache reads through memory, then Redis, then a loader.
//
// It guards the database in three ways. A Filter stops keys that do not exist.
// One caller in a process, and one process among all, rebuilds a missing entry.
// TTLs are jittered, so entries set together do not expire together.
// While Redis is out of reach, each process loads for itself.
package cache

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/maypok86/otter/v2"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/singleflight"

	"github.com/seckill-go/seckill/lua"
	"github.com/seckill-go/seckill/pkg/lock"
)

// ErrNotFound is what a loader returns, and Get too, for a key that does not exist.
var ErrNotFound = errors.New("cache: not found")

const (
	loadTimeout  = 10 * time.Second
	lockLease    = time.Second
	pollInterval = 5 * time.Millisecond
)

// Options configure a Cache. The zero value is ready to use.
type Options struct {
	// Prefix starts every Redis key ("cache"). Give each Cache its own.
	Prefix string
	// TTL is the longest that a value is served, counted from before its load
	// (1 minute). Jitter takes up to a fifth off.
	TTL time.Duration
	// Patience is how long to wait for another process's load before loading too (2 s).
	Patience time.Duration
	// MaxEntries bounds the values in memory (10,000).
	MaxEntries int
	// Filter, if set, is asked before Redis.
	Filter *Filter
}

// Cache holds values of type V, which must survive being written as JSON.
// Callers share the values and must not change them.
type Cache[V any] struct {
	client  redis.UniversalClient
	load    func(ctx context.Context, key string) (V, error)
	options Options
	memory  *otter.Cache[string, entry[V]]
	flights singleflight.Group
	locks   *lock.Locker
}

type entry[V any] struct {
	value   V
	expires time.Time
}

// New returns a Cache in front of load.
func New[V any](client redis.UniversalClient, load func(ctx context.Context, key string) (V, error), options Options) *Cache[V] {
	options.Prefix = cmp.Or(options.Prefix, "cache")
	options.TTL = cmp.Or(options.TTL, time.Minute)
	options.Patience = cmp.Or(options.Patience, 2*time.Second)
	return &Cache[V]{
		client: client, load: load, options: options,
		memory: otter.Must(&otter.Options[string, entry[V]]{MaximumSize: cmp.Or(options.MaxEntries, 10_000)}),
		locks:  lock.New(client, lock.Options{Prefix: options.Prefix, Lease: lockLease}),
	}
}

// Get returns the value of key.
func (c *Cache[V]) Get(ctx context.Context, key string) (value V, err error) {
	if cached, ok := c.memory.GetIfPresent(key); ok && time.Now().Before(cached.expires) {
		return cached.value, nil
	}
	share := func() error {
		select {
		case result := <-c.flights.DoChan(key, func() (any, error) { return c.fetch(key) }):
			value, _ = result.Val.(V)
			return result.Err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if c.options.Filter == nil {
		err = share()
	} else {
		err = c.options.Filter.Guard(ctx, key, share)
	}
	return value, err
}

// fetch serves many callers, so none of their contexts may cancel it.
func (c *Cache[V]) fetch(key string) (V, error) {
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	var held *lock.Lock
	for giveUp := time.Now().Add(c.options.Patience); ; {
		value, hit, redisNow, err := c.read(ctx, key)
		if hit {
			return value, nil
		}
		if err != nil || held != nil || time.Now().After(giveUp) {
			return c.rebuild(ctx, key, redisNow)
		}
		// The winner reads once more: the last holder may just have finished.
		if held, err = c.locks.TryLock(ctx, key); err == nil {
			held.Watch(ctx)
			defer held.Unlock(ctx) //nolint:errcheck // it lapses anyway
		} else {
			time.Sleep(pollInterval)
		}
	}
}

func (c *Cache[V]) redisKey(key string) string { return c.options.Prefix + ":cache:{" + key + "}" }

// read copies Redis's entry, if there is one, into memory.
func (c *Cache[V]) read(ctx context.Context, key string) (value V, hit bool, redisNow int64, err error) {
	began := time.Now()
	reply, err := lua.CacheRead.Run(ctx, c.client, []string{c.redisKey(key)}).Slice()
	if err != nil {
		return value, false, 0, err
	}
	redisNow, _ = reply[0].(int64)
	if len(reply) == 1 {
		return value, false, redisNow, nil
	}
	left, _ := reply[1].(int64)
	text, _ := reply[2].(string)
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return value, false, redisNow, err
	}
	c.memory.Set(key, entry[V]{value, began.Add(time.Duration(left) * time.Millisecond)})
	return value, true, redisNow, nil
}

func (c *Cache[V]) rebuild(ctx context.Context, key string, redisNow int64) (V, error) {
	ttl := c.options.TTL - rand.N(c.options.TTL/5+1)
	expires := time.Now().Add(ttl)
	value, err := c.load(ctx, key)
	if err != nil {
		return value, err
	}
	text, err := json.Marshal(value)
	if err != nil {
		return value, err
	}
	c.memory.Set(key, entry[V]{value, expires})
	if redisNow != 0 {
		// An absolute expiry, so that a write which Redis runs late is not served late.
		// If it fails, other processes load for themselves.
		_ = c.client.Do(ctx, "SET", c.redisKey(key), text, "PXAT", redisNow+ttl.Milliseconds()).Err()
	}
	return value, nil
}
