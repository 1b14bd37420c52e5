// Package cache is typed cache-aside: it reads memory, then Redis, then a loader.
//
// It guards the database against the three ways that a cache fails it.
//
//   - Penetration, by keys that do not exist: a Bloom filter and a negative cache.
//   - Breakdown, when a hot key expires: one caller in a process, and under a
//     lock one process among all, loads it.
//   - Avalanche, when many keys expire together: jittered TTLs, and stale values
//     that are served while their successors load.
//
// A slow loader never overwrites a later Set or Invalidate. While Redis is out of
// reach, each process loads and remembers for itself.
package cache

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/singleflight"

	"github.com/seckill-go/seckill/pkg/lock"
	"github.com/seckill-go/seckill/pkg/redisconn"
)

// ErrNotFound is what a loader returns, and Get too, for a key that does not exist.
var ErrNotFound = errors.New("cache: not found")

const defaultLoadTimeout = 10 * time.Second

// Options configure a Cache. The zero value is ready to use.
type Options struct {
	// TTL is how long a value is fresh, counted from before its load (1 minute).
	// Jitter takes up to a fifth off.
	TTL time.Duration
	// Stale is how much longer a value is served, while one caller's Get reloads
	// it in the background (0).
	Stale time.Duration
	// MemoryTTL is how long a process serves its copy without asking Redis, and so
	// how long it may miss another process's Set or Invalidate (1 s).
	MemoryTTL time.Duration
	// MaxEntries bounds the values in memory (10,000).
	MaxEntries int
	// Filter is asked before Redis. Without one, ErrNotFound is remembered for a second.
	Filter *Filter
	// LoadTimeout ends a loader's context (10 s).
	LoadTimeout time.Duration
	// Patience is how long to wait for another process's load before loading too (LoadTimeout).
	Patience time.Duration
	// RedisTimeout is how long to wait for Redis before going on without it (100 ms).
	RedisTimeout time.Duration
}

// Loader reads a key's value from the source of truth. It serves many callers,
// so its context is none of theirs.
type Loader[V any] func(ctx context.Context, key string) (V, error)

// Cache holds values of type V, which must survive being written as JSON.
// Callers share the values and must not change them.
type Cache[V any] struct {
	name    string
	client  redis.UniversalClient
	load    Loader[V]
	options Options
	memory  *memory[V]
	locks   *lock.Locker
	// Callers wait for fetches. Nobody waits for refreshes.
	fetches, refreshes singleflight.Group
}

// New returns a Cache in front of load. Its name starts its Redis keys, and caches
// of one name share their values.
func New[V any](client redis.UniversalClient, name string, load Loader[V], options Options) *Cache[V] {
	options.TTL = cmp.Or(options.TTL, time.Minute)
	options.MemoryTTL = cmp.Or(options.MemoryTTL, time.Second)
	options.LoadTimeout = cmp.Or(options.LoadTimeout, defaultLoadTimeout)
	options.Patience = cmp.Or(options.Patience, options.LoadTimeout)
	if options.Filter == nil {
		options.Filter = NewFilter(nil, FilterOptions{})
	}
	client = redisconn.Guard(client, cmp.Or(options.RedisTimeout, redisconn.DefaultTimeout))
	return &Cache[V]{
		name: name, client: client, load: load, options: options,
		memory: newMemory[V](cmp.Or(options.MaxEntries, 10_000)),
		locks:  lock.New(client, lock.Options{Prefix: name, Lease: time.Second}),
	}
}

// Get returns the value of key. A failure of Redis is not an error.
func (c *Cache[V]) Get(ctx context.Context, key string) (V, error) {
	e, ok := c.memory.get(key)
	now := time.Now()
	if !ok || !now.Before(e.expires) || now.Sub(e.checked) >= c.options.MemoryTTL {
		if err := c.options.Filter.Guard(ctx, key, func() error {
			select {
			case result := <-c.fetches.DoChan(key, func() (any, error) { return c.fetch(key, true) }):
				e, _ = result.Val.(entry[V])
				return result.Err
			case <-ctx.Done():
				return ctx.Err()
			}
		}); err != nil {
			var none V
			return none, err
		}
	}
	if c.options.Stale > 0 && !now.Before(e.freshUntil) {
		c.refreshes.DoChan(key, func() (any, error) { return c.fetch(key, false) })
	}
	return e.value, nil
}

// Set stores a value. Call it after the source has changed. Of two that race, either
// may win, so Invalidate is the safer of the two. After an error, the old
// value may still be served.
func (c *Cache[V]) Set(ctx context.Context, key string, value V) error {
	defer c.forget(key)
	text, err := json.Marshal(value)
	if err == nil {
		_, err = c.fill(ctx, key, text, c.newEntry(value, time.Now()), ticket{})
	}
	return err
}

// Invalidate drops a key's value, or the knowledge that it has none. Call it after
// the source has changed. An error is Redis's, and means that the old value may
// still be served.
func (c *Cache[V]) Invalidate(ctx context.Context, key string) error {
	defer c.forget(key)
	return c.client.Do(ctx, "DEL", c.redisKey(key)).Err()
}

// forget makes this process's next Get start afresh.
func (c *Cache[V]) forget(key string) {
	c.memory.invalidate(key)
	c.options.Filter.Add(key)
	c.fetches.Forget(key)
}
