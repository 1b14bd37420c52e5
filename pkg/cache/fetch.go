package cache

import (
	"context"
	cryptorand "crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/seckill-go/seckill/lua"
	"github.com/seckill-go/seckill/pkg/lock"
)

const (
	pollInterval = 10 * time.Millisecond
	// maxLoads ends the chase after a key that changes faster than it loads.
	maxLoads = 3
)

// ticket is a loader's right to fill an entry, with the time when Redis gave it.
type ticket struct {
	id       string
	redisNow int64
}

// fetch gets a value from Redis or the loader, and keeps a copy.
func (c *Cache[V]) fetch(key string, staleWillDo bool) (entry[V], error) {
	ctx, remember := context.Background(), c.memory.reserve(key)
	usable := func(e entry[V]) bool {
		return time.Now().Before(e.freshUntil) || staleWillDo && time.Now().Before(e.expires)
	}
	var held *lock.Lock
	loads := 0
	for giveUp := time.Now().Add(c.options.Patience); ; {
		e, right, err := c.read(ctx, key)
		if err != nil { // without Redis, our own copy is the best there is
			e, _ = c.memory.get(key)
			e.checked = time.Now()
		}
		if usable(e) || err == nil && right.id == "" { // Redis gives no ticket for a fresh value
			remember(e)
			return e, nil
		}
		if err != nil || held != nil || time.Now().After(giveUp) {
			e, superseded, err := c.reload(ctx, key, right)
			if loads++; superseded && loads < maxLoads {
				continue // callers who came after the change are waiting too
			}
			if err == nil && !superseded {
				remember(e)
			}
			return e, err
		}
		// The winner reads once more: the last holder may just have finished.
		if held, err = c.locks.TryLock(ctx, key); err == nil {
			defer held.Unlock(ctx) //nolint:errcheck // it lapses anyway
		} else if errors.Is(err, lock.ErrHeld) {
			time.Sleep(pollInterval/2 + rand.N(pollInterval))
		} else {
			giveUp = time.Time{}
		}
	}
}

// reload calls the loader, and stores its value unless a later change has superseded it.
func (c *Cache[V]) reload(ctx context.Context, key string, right ticket) (e entry[V], superseded bool, err error) {
	began := time.Now()
	value, err := c.callLoader(ctx, key)
	var text []byte
	switch {
	case errors.Is(err, ErrNotFound): // an entry with no life, which removes a stale one
		c.memory.invalidate(key)
	case err != nil:
		return e, false, err
	default:
		e = c.newEntry(value, began)
		if text, err = json.Marshal(value); err != nil {
			return e, false, fmt.Errorf("cache: %w", err)
		}
	}
	if right.id != "" {
		stored, failure := c.fill(ctx, key, text, e, right)
		superseded = failure == nil && !stored
	}
	return e, superseded, err
}

// callLoader turns a panic into an error, since it runs on no caller's goroutine.
func (c *Cache[V]) callLoader(ctx context.Context, key string) (_ V, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.LoadTimeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("cache: the loader panicked: %v", cause)
		}
	}()
	return c.load(ctx, key)
}

func (c *Cache[V]) newEntry(value V, began time.Time) entry[V] {
	freshUntil := began.Add(c.options.TTL - rand.N(max(1, c.options.TTL/5)))
	return entry[V]{value: value, checked: began, freshUntil: freshUntil, expires: freshUntil.Add(c.options.Stale)}
}

func (c *Cache[V]) redisKey(key string) string { return c.name + ":cache:" + key }

// read returns a zero entry on a miss. Its times count from before the request, so
// no copy outlives Redis's.
func (c *Cache[V]) read(ctx context.Context, key string) (e entry[V], right ticket, err error) {
	began := time.Now()
	reply, err := lua.CacheRead.Run(ctx, c.client, []string{c.redisKey(key)},
		cryptorand.Text(), (c.options.LoadTimeout + time.Second).Milliseconds()).Slice()
	if err != nil {
		return e, right, err
	}
	right.redisNow, _ = reply[0].(int64)
	right.id, _ = reply[4].(string)
	ourTime := func(unixMillis any) time.Time {
		at, _ := unixMillis.(int64)
		return began.Add(time.Duration(at-right.redisNow-1) * time.Millisecond)
	}
	text, _ := reply[3].(string)
	if text == "" {
		return e, right, nil
	}
	e = entry[V]{checked: began, freshUntil: ourTime(reply[1]), expires: ourTime(reply[2])}
	return e, right, json.Unmarshal([]byte(text), &e.value)
}

// fill counts the entry's life from the ticket's time, so that a write which Redis
// runs late is not served late.
func (c *Cache[V]) fill(
	ctx context.Context, key string, text []byte, e entry[V], right ticket,
) (stored bool, err error) {
	return lua.CacheFill.Run(ctx, c.client, []string{c.redisKey(key)},
		right.id, text, e.freshUntil.Sub(e.checked).Milliseconds(),
		e.expires.Sub(e.checked).Milliseconds(), right.redisNow).Bool()
}
