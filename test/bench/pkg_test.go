package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redis/redis_rate/v10"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	ulule "github.com/ulule/limiter/v3"
	ululeredis "github.com/ulule/limiter/v3/drivers/store/redis"
	"golang.org/x/sync/errgroup"

	"github.com/seckill-go/seckill/pkg/lock"
	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

const (
	goroutines   = 256
	distinctKeys = 1_000_000
)

// contender is one library doing the job once, for a key.
type contender struct {
	name string
	call func(ctx context.Context, key string) error
}

// compete gives each contender the same calls, in turns, and reports ours, the
// first, against the fastest of the others. Redis is emptied between turns.
func compete(b *testing.B, client *redis.Client, callers, calls, turns int, contenders ...contender) {
	seconds := make([]float64, len(contenders))
	for range turns {
		for c, contender := range contenders {
			servertest.Check(b, client.FlushAll(b.Context()).Err())
			var next atomic.Int64
			var group errgroup.Group
			began := time.Now()
			for range callers {
				group.Go(func() error {
					for n := next.Add(1); n <= int64(calls); n = next.Add(1) {
						err := contender.call(context.Background(), strconv.FormatInt(n*7919%distinctKeys, 10))
						if err != nil {
							return fmt.Errorf("%s: %w", contender.name, err)
						}
					}
					return nil
				})
			}
			servertest.Check(b, group.Wait())
			seconds[c] += time.Since(began).Seconds()
		}
	}
	rates := make([]string, len(contenders))
	for c, contender := range contenders {
		rates[c] = fmt.Sprintf("%s %.0f/s", contender.name, float64(calls*turns)/seconds[c])
	}
	if len(seconds) > 1 {
		rates[0] = fmt.Sprintf("%.2fx the faster peer: %s", slices.Min(seconds[1:])/seconds[0], rates[0])
	}
	row(b, strings.TrimPrefix(b.Name(), "Benchmark"), "", true, "%s", strings.Join(rates, ", "))
}

var errRefused = errors.New("a call was refused, or decided without Redis")

func perKey(name string, algorithm ratelimit.Algorithm) ratelimit.Rule {
	return ratelimit.Rule{Name: name, Algorithm: algorithm, Limit: 100, Window: time.Minute}
}

// endpoint is the one rule whose key all calls share.
var endpoint = ratelimit.Rule{
	Name: "endpoint", Algorithm: ratelimit.SlidingCounter, Limit: 10 * distinctKeys, Window: time.Minute,
}

func keyFor(rule ratelimit.Rule, key string) string {
	if rule == endpoint {
		return "/checkout"
	}
	return key
}

// limiters each apply the rules. The peers take one rule a call, so they are called once for each.
func limiters(b *testing.B, client *redis.Client, ours ...ratelimit.Rule) []contender {
	store := ratelimit.New(client, ratelimit.Options{Timeout: 3 * time.Second}) // as long as the peers wait
	b.Cleanup(store.Close)
	limiter, err := store.Limiter("bench", ours...)
	servertest.Check(b, err)
	ululeStore, err := ululeredis.NewStore(client)
	servertest.Check(b, err)
	gcra := redis_rate.NewLimiter(client)

	type oneRule func(ctx context.Context, key string, limit int64) (bool, error)
	eachRule := func(allow oneRule) func(context.Context, string) error {
		return func(ctx context.Context, key string) error {
			for _, rule := range ours {
				if allowed, err := allow(ctx, rule.Name+":"+keyFor(rule, key), rule.Limit); !allowed {
					return errors.Join(errRefused, err)
				}
			}
			return nil
		}
	}
	return []contender{
		{"ours", func(ctx context.Context, key string) error {
			keys := make([]string, len(ours))
			for i, rule := range ours {
				keys[i] = keyFor(rule, key)
			}
			if result, err := limiter.Allow(ctx, keys...); !result.Allowed || result.Degraded != nil {
				return errors.Join(errRefused, err, result.Degraded)
			}
			return nil
		}},
		{"redis_rate", eachRule(func(ctx context.Context, key string, limit int64) (bool, error) {
			result, err := gcra.Allow(ctx, key, redis_rate.PerMinute(int(limit)))
			return err == nil && result.Allowed > 0, err
		})},
		{"ulule", eachRule(func(ctx context.Context, key string, limit int64) (bool, error) {
			result, err := ululeStore.Get(ctx, key, ulule.Rate{Period: time.Minute, Limit: limit})
			return err == nil && !result.Reached, err
		})},
	}
}

func ownRedis(b *testing.B) *redis.Client {
	return servertest.Redis(b, servertest.Own(b, servers.StartRedis).URL)
}

func BenchmarkLimiter(b *testing.B) {
	client := ownRedis(b)
	ip, user := perKey("ip", ratelimit.FixedWindow), perKey("user", ratelimit.TokenBucket)
	crowd := func(name string, contenders ...contender) {
		b.Run(name, func(b *testing.B) { compete(b, client, goroutines, distinctKeys, 1, contenders...) })
	}
	crowd("one-rule", limiters(b, client, user)...)
	crowd("three-rules", limiters(b, client, ip, user, endpoint)...)
	b.Run("lone-caller", func(b *testing.B) { compete(b, client, 1, 3000, 15, limiters(b, client, user)...) })
	for _, algorithm := range []ratelimit.Algorithm{
		ratelimit.FixedWindow, ratelimit.SlidingLog, ratelimit.SlidingCounter, ratelimit.LeakyBucket,
	} {
		crowd(string(algorithm), limiters(b, client, perKey("user", algorithm))[0])
	}
}

// BenchmarkLock takes and frees a lock that nobody else wants.
func BenchmarkLock(b *testing.B) {
	client := ownRedis(b)
	ours, sync, bsm := lock.New(client, lock.Options{}), redsync.New(goredis.NewPool(client)), redislock.New(client)
	contenders := []contender{
		{"ours", func(ctx context.Context, key string) error {
			held, err := ours.TryLock(ctx, key)
			if err != nil {
				return err
			}
			return held.Unlock(ctx)
		}},
		{"redsync", func(ctx context.Context, key string) error {
			mutex := sync.NewMutex(key)
			if err := mutex.TryLockContext(ctx); err != nil {
				return err
			}
			_, err := mutex.UnlockContext(ctx)
			return err
		}},
		{"redislock", func(ctx context.Context, key string) error {
			held, err := bsm.Obtain(ctx, key, 10*time.Second, nil)
			if err != nil {
				return err
			}
			return held.Release(ctx)
		}},
	}
	b.Run("crowd", func(b *testing.B) { compete(b, client, goroutines, 20_000, 5, contenders...) })
	b.Run("lone-caller", func(b *testing.B) { compete(b, client, 1, 1500, 15, contenders...) })
}
