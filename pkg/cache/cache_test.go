package cache_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/cache"
	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

var check = servertest.Check

func Example() {
	client := servertest.ExampleRedis() // any go-redis client
	defer client.Close()

	prices := map[string]int{"tea": 3} // in place of a database
	filter := cache.NewFilter(func(context.Context, string) ([]string, string, error) {
		return []string{"tea"}, "", nil
	}, cache.FilterOptions{})
	cached := cache.New(client, servertest.Namespace(), func(_ context.Context, key string) (int, error) {
		fmt.Println("loading", key)
		return prices[key], nil
	}, cache.Options{TTL: time.Minute, Stale: 10 * time.Second, Filter: filter})

	ctx := context.Background()
	for _, key := range []string{"tea", "tea", "gold"} {
		fmt.Println(cached.Get(ctx, key))
	}
	prices["tea"] = 4
	fmt.Println(cached.Invalidate(ctx, "tea"))
	fmt.Println(cached.Get(ctx, "tea"))
	// Output:
	// loading tea
	// 3 <nil>
	// 3 <nil>
	// 0 cache: not found
	// <nil>
	// loading tea
	// 4 <nil>
}

// source is a database of one number, which counts its loads and can stall them.
type source struct {
	value, loads atomic.Int64
	stall        atomic.Pointer[chan struct{}]
}

// missing, as the value, makes the source say that there is none.
const missing = -1

func (s *source) load(context.Context, string) (int64, error) {
	value, stall := s.value.Load(), s.stall.Swap(nil)
	s.loads.Add(1)
	if stall != nil {
		<-*stall
	}
	if value == missing {
		return 0, cache.ErrNotFound
	}
	return value, nil
}

// stallNext makes the next load wait for release, after it has read the value.
func (s *source) stallNext() (release func()) {
	stall := make(chan struct{})
	s.stall.Store(&stall)
	return func() { close(stall) }
}

func (s *source) awaitLoads(t *testing.T, want int64) {
	t.Helper()
	servertest.Eventually(t, 5*time.Second, func() error {
		if got := s.loads.Load(); got != want {
			return fmt.Errorf("%d loads, want %d", got, want)
		}
		return nil
	})
}

// instances are three caches that share only Redis and the source.
func instances(t *testing.T, url string, s *source, options cache.Options) (all [3]*cache.Cache[int64]) {
	name := servertest.Namespace()
	for i := range all {
		all[i] = cache.New(servertest.Redis(t, url), name, s.load, options)
	}
	return all
}

// patient keeps a busy test machine from looking like a dead Redis.
func patient(options cache.Options) cache.Options {
	options.RedisTimeout = 5 * time.Second
	return options
}

func want(t *testing.T, c *cache.Cache[int64], value int64) {
	t.Helper()
	got, err := c.Get(t.Context(), "key")
	if errors.Is(err, cache.ErrNotFound) {
		got, err = missing, nil
	}
	if got != value || err != nil {
		t.Errorf("got %d, %v; want %d", got, err, value)
	}
}

func TestTenThousandReadersOfAnExpiredKeyMakeOneLoad(t *testing.T) {
	s, url, name := new(source), servertest.RedisURL(t), servertest.Namespace()
	open := func(ttl time.Duration) *cache.Cache[int64] {
		return cache.New(servertest.Redis(t, url), name, s.load, patient(cache.Options{TTL: ttl}))
	}
	want(t, open(50*time.Millisecond), 0)
	time.Sleep(50 * time.Millisecond)

	s.value.Store(1)
	time.AfterFunc(1500*time.Millisecond, s.stallNext()) // longer than the lock's lease
	all := []*cache.Cache[int64]{open(time.Hour), open(time.Hour), open(time.Hour)}
	servertest.Race(10_000, func(i int) { want(t, all[i%3], 1) })
	s.awaitLoads(t, 2)
}

func TestUnknownKeysStayWithinTheFiltersRate(t *testing.T) {
	const known, unknown, rate = 20_000, 1_000_000, 0.001
	var lists atomic.Int64
	filter := cache.NewFilter(func(context.Context, string) (keys []string, _ string, _ error) {
		lists.Add(1)
		for i := range known {
			keys = append(keys, strconv.Itoa(i))
		}
		return keys, "v1", nil
	}, cache.FilterOptions{FalsePositives: rate, Freshness: time.Minute})
	s := new(source)
	s.value.Store(missing)
	c := instances(t, servertest.RedisURL(t), s, patient(cache.Options{Filter: filter}))[0]
	for i := range unknown {
		if _, err := c.Get(t.Context(), strconv.Itoa(known+i)); !errors.Is(err, cache.ErrNotFound) {
			t.Fatal(err)
		}
	}
	t.Logf("a million unknown keys made %d loads", s.loads.Load())
	if s.loads.Load() > unknown*rate || lists.Load() != 1 {
		t.Errorf("%d loads and %d listings", s.loads.Load(), lists.Load())
	}
	for i := range known {
		check(t, filter.Guard(t.Context(), strconv.Itoa(i), func() error { return nil }))
	}
}

func TestFilterNeverCallsAKeyMissingOnStaleKnowledge(t *testing.T) {
	const freshness = 100 * time.Millisecond
	var keys []string
	var failure error
	filter := cache.NewFilter(func(context.Context, string) ([]string, string, error) {
		return keys, fmt.Sprint(keys), failure
	}, cache.FilterOptions{Freshness: freshness})
	ask := func(key string, want error) {
		t.Helper()
		if err := filter.Guard(t.Context(), key, func() error { return nil }); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", key, err, want)
		}
	}
	ask("a", cache.ErrNotFound)
	keys = []string{"a", "b"}
	filter.Add("a")
	ask("a", nil)
	time.Sleep(freshness)
	ask("b", nil)
	failure = errors.New("the database is down")
	time.Sleep(freshness)
	ask("b", nil)
	ask("c", failure)
}

func TestMissingKeyIsRememberedUntilItIsMade(t *testing.T) {
	s := new(source)
	s.value.Store(missing)
	c := instances(t, servertest.RedisURL(t), s, patient(cache.Options{}))[0]
	for range 100 {
		want(t, c, missing)
	}
	s.awaitLoads(t, 1)
	s.value.Store(7)
	check(t, c.Invalidate(t.Context(), "key"))
	want(t, c, 7)
}

func TestKeysSetTogetherDoNotExpireTogether(t *testing.T) {
	client, name := servertest.Redis(t, servertest.RedisURL(t)), servertest.Namespace()
	c := cache.New(client, name, new(source).load, patient(cache.Options{TTL: 100 * time.Hour}))
	byHour := map[time.Duration]int{}
	for i := range 10_000 {
		check(t, c.Set(t.Context(), strconv.Itoa(i), 1))
		key := fmt.Sprint(name, ":cache:", i)
		byHour[client.TTL(t.Context(), key).Val().Truncate(time.Hour)]++
		client.Del(t.Context(), key)
	}
	for hour := 80 * time.Hour; hour < 100*time.Hour; hour += time.Hour {
		if n := byHour[hour]; n < 350 || n > 650 {
			t.Errorf("%d keys expire in the hour after %v, want about 500", n, hour)
		}
	}
}

func TestStaleValueIsServedWhileOneInstanceReloads(t *testing.T) {
	s := new(source)
	all := instances(t, servertest.RedisURL(t), s,
		patient(cache.Options{TTL: time.Second, Stale: time.Hour, MemoryTTL: 10 * time.Millisecond}))
	want(t, all[0], 0)
	time.Sleep(time.Second)
	s.value.Store(1)
	release := s.stallNext()
	servertest.Race(300, func(i int) { want(t, all[i%3], 0) })
	s.awaitLoads(t, 2)
	release()

	for _, value := range []int64{1, missing} {
		s.value.Store(value)
		for _, c := range all {
			servertest.Eventually(t, 5*time.Second, func() error {
				got, err := c.Get(t.Context(), "key")
				if got != value && (value != missing || !errors.Is(err, cache.ErrNotFound)) {
					return fmt.Errorf("got %d, want %d: %w", got, value, err)
				}
				return nil
			})
		}
	}
}

func TestSlowLoaderNeverOverwritesALaterChange(t *testing.T) {
	for _, old := range []int64{0, missing} {
		for name, change := range map[string]func(all [3]*cache.Cache[int64]) error{
			"invalidated here": func(all [3]*cache.Cache[int64]) error {
				return all[0].Invalidate(t.Context(), "key")
			},
			"invalidated elsewhere": func(all [3]*cache.Cache[int64]) error {
				return all[1].Invalidate(t.Context(), "key")
			},
			"set elsewhere": func(all [3]*cache.Cache[int64]) error {
				return all[1].Set(t.Context(), "key", 1)
			},
		} {
			t.Run(fmt.Sprint(old, " ", name), func(t *testing.T) {
				t.Parallel()
				s := new(source)
				s.value.Store(old)
				all := instances(t, servertest.RedisURL(t), s, patient(cache.Options{MemoryTTL: time.Hour}))
				release, done := s.stallNext(), make(chan struct{})
				go func() { _, _ = all[0].Get(t.Context(), "key"); close(done) }()
				s.awaitLoads(t, 1)
				s.value.Store(1)
				check(t, change(all))
				release()
				<-done
				for _, c := range all {
					want(t, c, 1)
				}
			})
		}
	}
}

func TestWithoutRedisEachInstanceLoadsOnce(t *testing.T) {
	server, s := servertest.Own(t, servers.StartRedis), new(source)
	all := instances(t, server.URL, s, cache.Options{MemoryTTL: time.Millisecond})
	server.Freeze()
	began := time.Now()
	for range 10 {
		servertest.Race(30, func(i int) { want(t, all[i%3], 0) })
	}
	if s.awaitLoads(t, 3); time.Since(began) > 3*time.Second {
		t.Errorf("the reads took %v", time.Since(began))
	}
	if s.value.Store(1); all[0].Invalidate(t.Context(), "key") == nil {
		t.Error("an invalidation that Redis missed reported no error")
	}
	want(t, all[0], 1)
}

func TestFailuresAreNotCached(t *testing.T) {
	client, calls := servertest.Redis(t, servertest.RedisURL(t)), 0
	c := cache.New(client, servertest.Namespace(), func(context.Context, string) (any, error) {
		switch calls++; calls {
		case 1:
			return nil, errors.New("down")
		case 2:
			panic("a bug")
		case 3:
			return func() {}, nil // not JSON
		}
		return "fine", nil
	}, patient(cache.Options{}))
	for i := range 4 {
		if value, err := c.Get(t.Context(), "key"); (err == nil) != (i == 3) {
			t.Errorf("call %d gave %v, %v", i+1, value, err)
		}
	}
}
