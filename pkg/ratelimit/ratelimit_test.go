package ratelimit_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

func TestMain(m *testing.M) {
	servertest.SeedProperties(20)
	servertest.Main(m)
}

// patient keeps a busy test machine from looking like a dead Redis.
const patient = 5 * time.Second

var (
	check      = servertest.Check
	algorithms = []ratelimit.Algorithm{
		ratelimit.FixedWindow, ratelimit.SlidingLog,
		ratelimit.SlidingCounter, ratelimit.TokenBucket, ratelimit.LeakyBucket,
	}
)

// admitting is a rule that admits n at once.
func admitting(n int64, algorithm ratelimit.Algorithm, window time.Duration) ratelimit.Rule {
	rule := ratelimit.Rule{Name: "rule", Algorithm: algorithm, Limit: n, Window: window}
	if algorithm == ratelimit.LeakyBucket {
		rule.Burst = n - 1
	}
	return rule
}

func build(
	t *testing.T, client redis.UniversalClient, options ratelimit.Options, rules ...ratelimit.Rule,
) *ratelimit.Limiter {
	t.Helper()
	store := ratelimit.New(client, options)
	t.Cleanup(store.Close)
	limiter, err := store.Limiter("test", rules...)
	check(t, err)
	return limiter
}

func own() ratelimit.Options {
	return ratelimit.Options{Prefix: servertest.Namespace(), Timeout: patient}
}

func shared(t *testing.T) *redis.Client { return servertest.Redis(t, servertest.RedisURL(t)) }

func allow(t *testing.T, limiter *ratelimit.Limiter, keys ...string) ratelimit.Result {
	t.Helper()
	result, err := limiter.Allow(t.Context(), keys...)
	if err != nil {
		t.Error(err)
	}
	return result
}

// admitted makes n calls at one instant.
func admitted(t *testing.T, limiter *ratelimit.Limiter, n int, keys ...string) int {
	t.Helper()
	var passed atomic.Int64
	servertest.Race(n, func(int) {
		if allow(t, limiter, keys...).Allowed {
			passed.Add(1)
		}
	})
	return int(passed.Load())
}

func wantAdmitted(t *testing.T, limiter *ratelimit.Limiter, want, of int, keys ...string) {
	t.Helper()
	if got := admitted(t, limiter, of, keys...); got != want {
		t.Errorf("%d of %d calls passed for %q, want %d", got, of, keys, want)
	}
}

func eachAlgorithm(t *testing.T, test func(*testing.T, ratelimit.Algorithm)) {
	for _, algorithm := range algorithms {
		t.Run(string(algorithm), func(t *testing.T) { test(t, algorithm) })
	}
}

type passThrough struct{}

func (passThrough) DialHook(next redis.DialHook) redis.DialHook { return next }
func (passThrough) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

type scriptCounter struct {
	passThrough
	atomic.Int64
}

func (c *scriptCounter) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == "evalsha" {
			c.Add(1)
		}
		return next(ctx, cmd)
	}
}

func TestCountsAreExactAcrossProcesses(t *testing.T) {
	const variable, processes = "LIMITER_PREFIX", 4
	if prefix := os.Getenv(variable); prefix != "" {
		for _, algorithm := range algorithms {
			limiter := build(t, shared(t), ratelimit.Options{Prefix: prefix, Timeout: patient},
				admitting(700, algorithm, 1000*time.Hour))
			fmt.Println(strings.Repeat("<"+string(algorithm)+">", admitted(t, limiter, 500, "key")))
		}
		return
	}
	env := append(os.Environ(), variable+"="+servertest.Namespace(), "SECKILL_TEST_REDIS_URL="+servertest.RedisURL(t))
	outputs := make([]string, processes)
	servertest.Race(processes, func(i int) {
		child := exec.Command(os.Args[0], "-test.run="+t.Name())
		child.Env = env
		output, err := child.CombinedOutput()
		if outputs[i] = string(output); err != nil {
			t.Error(err, outputs[i])
		}
	})
	for _, algorithm := range algorithms {
		if n := strings.Count(strings.Join(outputs, ""), "<"+string(algorithm)+">"); n != 700 {
			t.Errorf("%s admitted %d of 2,000 calls, want 700", algorithm, n)
		}
	}
}

func TestCallsAtOneInstantEachCount(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, algorithm ratelimit.Algorithm) {
		wantAdmitted(t, build(t, shared(t), own(), admitting(5, algorithm, time.Hour)), 5, 100, "key")
	})
}

func TestRefusalsCostNothingAndUsageSurvivesAChange(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, algorithm ratelimit.Algorithm) {
		for _, client := range []redis.UniversalClient{shared(t), nil} {
			limiter := build(t, client, own(), admitting(10, algorithm, time.Hour))
			wantAdmitted(t, limiter, 10, 50, "key")
			check(t, limiter.Update(admitting(20, algorithm, time.Hour)))
			wantAdmitted(t, limiter, 10, 50, "key")
		}
	})
}

func TestEveryKeyHasATTLAcrossManyWindows(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, algorithm ratelimit.Algorithm) {
		t.Parallel()
		client, options := shared(t), own()
		limiter := build(t, client, options, admitting(3, algorithm, 50*time.Millisecond))
		for end := time.Now().Add(600 * time.Millisecond); time.Now().Before(end); time.Sleep(2 * time.Millisecond) {
			allow(t, limiter, "key")
			for _, key := range client.Keys(t.Context(), options.Prefix+"*key").Val() {
				if client.PTTL(t.Context(), key).Val() == -1 {
					t.Fatalf("%s has no TTL", key)
				}
			}
		}
		servertest.Eventually(t, 10*time.Second, func() error {
			if left := client.Keys(t.Context(), options.Prefix+"*key").Val(); len(left) > 0 {
				return fmt.Errorf("keys are left: %v", left)
			}
			return nil
		})
		wantAdmitted(t, limiter, 1, 1, "key")
	})
}

func TestClientThatWaitsAsToldIsAdmitted(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, algorithm ratelimit.Algorithm) {
		t.Parallel()
		limiter := build(t, shared(t), own(), admitting(2, algorithm, 150*time.Millisecond))
		for refusals := 0; refusals < 4; {
			if result := allow(t, limiter, "key"); !result.Allowed {
				refusals++
				time.Sleep(result.RetryAfter)
				wantAdmitted(t, limiter, 1, 1, "key")
			}
		}
	})
}

func TestPeekCostAndReset(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, algorithm ratelimit.Algorithm) {
		for _, client := range []redis.UniversalClient{shared(t), nil} {
			limiter, key := build(t, client, own(), admitting(5, algorithm, time.Hour)), strings.Repeat("long", 100)
			want := func(allowed bool, remaining int64) func(ratelimit.Result, error) {
				return func(got ratelimit.Result, err error) {
					t.Helper()
					if err != nil || got.Allowed != allowed || got.Remaining != remaining {
						t.Errorf("got %+v, %v; want %v with %d left", got, err, allowed, remaining)
					}
				}
			}
			ctx := t.Context()
			want(true, 5)(limiter.Peek(ctx, key))
			want(true, 2)(limiter.AllowN(ctx, 3, key))
			want(false, 2)(limiter.AllowN(ctx, 3, key))
			want(true, 2)(limiter.Peek(ctx, key))
			want(true, 0)(limiter.AllowN(ctx, 2, key)) // the refusal of 3 does not stand for 2
			want(false, 0)(limiter.Peek(ctx, key))
			want(false, 0)(limiter.Allow(ctx, key))
			want(true, 4)(limiter.Allow(ctx, key+"er"))
			check(t, limiter.Reset(ctx, "rule", key))
			want(true, 4)(limiter.Allow(ctx, key))
			for _, cost := range []int64{6, 0, -1} {
				if err := limiter.Wait(ctx, cost, key); !errors.Is(err, ratelimit.ErrCost) {
					t.Errorf("a cost of %d gave %v", cost, err)
				}
			}
		}
	})
}

func TestWaitPacesCallersAndHeedsItsContext(t *testing.T) {
	eachAlgorithm(t, func(t *testing.T, algorithm ratelimit.Algorithm) {
		t.Parallel()
		limiter, began := build(t, shared(t), own(), admitting(2, algorithm, 100*time.Millisecond)), time.Now()
		servertest.Race(8, func(int) {
			if err := limiter.Wait(t.Context(), 1, "key"); err != nil {
				t.Error(err)
			}
		})
		if took := time.Since(began); took < 300*time.Millisecond {
			t.Errorf("8 calls at 2 in 100 ms took %v", took)
		}

		check(t, limiter.Update(admitting(2, algorithm, time.Hour)))
		wantAdmitted(t, limiter, 2, 2, "key")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := limiter.Wait(ctx, 1, "key"); !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			t.Errorf("a wait that cannot end in time gave %v", err)
		}
	})
}

func TestCallersShareRoundTripsAndKnownRefusalsMakeNone(t *testing.T) {
	client, scripts := shared(t), new(scriptCounter)
	client.AddHook(scripts)
	limiter := build(t, client, own(), admitting(1000, ratelimit.FixedWindow, time.Hour))
	wantAdmitted(t, limiter, 1000, 1000, "key")
	if n := scripts.Swap(0); n > 200 {
		t.Errorf("1,000 concurrent calls made %d round trips", n)
	}
	for range 1000 {
		allow(t, limiter, "key")
	}
	if n := scripts.Load(); n > 2 {
		t.Errorf("1,000 refusals made %d round trips", n)
	}
}

func TestResentScriptChargesOnceAndAnEmptyScriptCacheLosesNothing(t *testing.T) {
	url := servertest.Own(t, servers.StartRedis).URL
	link := servertest.Relayed(t, &url)
	client := servertest.Redis(t, url)
	eachAlgorithm(t, func(t *testing.T, algorithm ratelimit.Algorithm) {
		limiter := build(t, client, own(), admitting(5, algorithm, time.Hour))
		for i, fault := range []func(){func() {}, func() {
			link.LoseAnswerTo("evalsha")
		}, func() { client.ScriptFlush(t.Context()) }} {
			fault()
			if got := allow(t, limiter, "key"); got.Remaining != int64(4-i) || got.Degraded != nil {
				t.Errorf("call %d got %+v", i+1, got)
			}
		}
	})
}

func TestWithoutRedis(t *testing.T) {
	server := servertest.Own(t, servers.StartRedis)
	for fallback, want := range map[ratelimit.Fallback]int{
		ratelimit.LimitInMemory: 5, ratelimit.RefuseAll: 0, ratelimit.AdmitAll: 50,
	} {
		// This client's own timeouts and retries would take 20 s.
		limiter := build(t, servertest.Redis(t, server.URL), ratelimit.Options{
			Prefix: servertest.Namespace(), Fallback: fallback,
		}, admitting(5, ratelimit.SlidingLog, time.Hour))
		working := func() error { return allow(t, limiter, servertest.Namespace()).Degraded }
		servertest.Eventually(t, 5*time.Second, working)
		server.Freeze()
		began := time.Now()
		for range 5 {
			wantAdmitted(t, limiter, want, 50, servertest.Namespace())
		}
		if took := time.Since(began); took > 2*time.Second || working() == nil {
			t.Errorf("the calls took %v; the outage was reported as %v", took, working())
		}
		server.Thaw()
		servertest.Eventually(t, 5*time.Second, working)
	}
}

func TestMemoryIsBoundedUnderAMillionKeys(t *testing.T) {
	var (
		options ratelimit.Options
		before  runtime.MemStats
	)
	if testing.Short() {
		options.MaxKeys = 10_000 // a tenth of the default
	}
	runtime.GC()
	runtime.ReadMemStats(&before)
	limiter := build(t, nil, options, admitting(1, ratelimit.TokenBucket, time.Hour))
	for i := range servertest.Scaled(1_000_000) {
		if _, err := limiter.Allow(t.Context(), strconv.Itoa(i)); err != nil {
			t.Fatal(err)
		}
		if i%1000 == 0 && allow(t, limiter, "hot").Allowed != (i == 0) {
			t.Fatalf("a key in use was forgotten after %d others", i)
		}
	}
	var memory runtime.MemStats
	runtime.GC()
	if runtime.ReadMemStats(&memory); memory.HeapAlloc > before.HeapAlloc+uint64(servertest.Scaled(60<<20)) {
		t.Errorf("the heap holds %d MB", memory.HeapAlloc>>20)
	}
	runtime.KeepAlive(limiter)
}

func TestOnAClusterAllRulesHoldAllOrNothing(t *testing.T) {
	cluster, client := servertest.OwnCluster(t)
	store := ratelimit.New(client, ratelimit.Options{Timeout: time.Second, Fallback: ratelimit.RefuseAll})
	defer store.Close()
	var limiter *ratelimit.Limiter
	for i := range 20 {
		ip := admitting(6, algorithms[i%5], time.Hour)
		user := admitting(4, algorithms[(i+1)%5], time.Hour)
		all := admitting(9, algorithms[(i+2)%5], time.Hour)
		var err error
		limiter, err = store.Limiter(fmt.Sprint("tenant-", i), ip, user, all)
		check(t, err)
		wantAdmitted(t, limiter, 4, 20, "{ip}", "ann", "")
		wantAdmitted(t, limiter, 2, 20, "{ip}", "}bob{", "")
		wantAdmitted(t, limiter, 3, 20, "other", "cat", "")
	}
	for _, node := range cluster.Nodes {
		if servertest.Redis(t, node.URL).DBSize(t.Context()).Val() == 0 {
			t.Error("a node holds no limiter")
		}
		node.Freeze()
	}
	began := time.Now()
	if got := allow(t, limiter, "a", "b", "c"); got.Degraded == nil || time.Since(began) > 3*time.Second {
		t.Errorf("a frozen cluster gave %+v after %v", got, time.Since(began))
	}
}

func TestInvalidRuleIsRefusedNamingItsField(t *testing.T) {
	store, good := ratelimit.New(nil, ratelimit.Options{}), admitting(1, ratelimit.TokenBucket, time.Hour)
	for field, spoil := range map[string]func(*ratelimit.Rule){
		"name":      func(r *ratelimit.Rule) { r.Name = "a:b" },
		"algorithm": func(r *ratelimit.Rule) { r.Algorithm = "" },
		"limit":     func(r *ratelimit.Rule) { r.Algorithm, r.Limit = ratelimit.SlidingLog, 10_001 },
		"window":    func(r *ratelimit.Rule) { r.Window = 60 },
		"burst":     func(r *ratelimit.Rule) { r.Burst = 1e9 },
	} {
		rule := good
		spoil(&rule)
		_, err := store.Limiter("test", rule)
		if bad, ok := errors.AsType[*ratelimit.RuleError](err); !ok || bad.Field != field {
			t.Errorf("a bad %s gave %v", field, err)
		}
	}
	_, twice := store.Limiter("test", good, good)
	_, braces := store.Limiter("{}", good)
	limiter := build(t, nil, ratelimit.Options{}, good)
	_, keys := limiter.Allow(t.Context(), "a", "b")
	_, functions := limiter.Middleware(ratelimit.HTTPOptions{})
	for i, err := range []error{
		twice, braces, keys, functions, limiter.Update(), limiter.Reset(t.Context(), "none", "a"),
	} {
		if err == nil {
			t.Errorf("mistake %d was accepted", i+1)
		}
	}
}
