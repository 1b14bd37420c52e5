package lock_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/pkg/lock"
	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

var check = servertest.Check

func Example() {
	client := servertest.ExampleRedis() // any go-redis client
	defer client.Close()
	locker, ctx := lock.New(client, lock.Options{Prefix: servertest.Namespace()}), context.Background()

	held, err := locker.Lock(ctx, "nightly-report")
	if err != nil {
		panic(err)
	}
	// Work under held.Context(), which ends if the lock is lost.
	_, err = locker.TryLock(ctx, "nightly-report")
	fmt.Println(err)
	fmt.Println(held.Unlock(ctx))
	// Output:
	// lock: held by another owner
	// <nil>
}

func shared(t *testing.T, options lock.Options) *lock.Locker {
	options.Prefix, options.Timeout = servertest.Namespace(), 5*time.Second
	return lock.New(servertest.Redis(t, servertest.RedisURL(t)), options)
}

func take(ctx context.Context, t *testing.T, locker *lock.Locker) *lock.Lock {
	t.Helper()
	held, err := locker.Lock(ctx, "name")
	check(t, err)
	return held
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func second[T any](_ T, err error) error { return err }

func awaitLoss(t *testing.T, held *lock.Lock, within time.Duration) {
	t.Helper()
	select {
	case <-held.Context().Done():
		wantError(t, "cause", context.Cause(held.Context()), lock.ErrLost)
	case <-time.After(within):
		t.Fatalf("the lock's context has not ended after %v", within)
	}
}

// contend checks that holders never overlap, and that their tokens rise.
func contend(t *testing.T, locker *lock.Locker, lastToken *atomic.Int64) {
	t.Helper()
	var holders atomic.Int64
	servertest.Race(20, func(int) {
		held, err := locker.Lock(t.Context(), "name")
		if err != nil {
			t.Error(err)
			return
		}
		holders.Add(1)
		token, err := held.Fence(t.Context())
		if last := lastToken.Swap(token); holders.Add(-1) != 0 || err != nil || token <= last {
			t.Errorf("holders overlapped, or token %d followed %d: %v", token, last, err)
		}
		wantError(t, "unlock", held.Unlock(t.Context()), nil)
	})
}

func TestOneHolderAtATimeEvenAfterAFlush(t *testing.T) {
	url := servertest.Own(t, servers.StartRedis).URL
	link := servertest.Relayed(t, &url)
	client := servertest.Redis(t, url)
	locker, token := lock.New(client, lock.Options{Timeout: 5 * time.Second}), new(atomic.Int64)
	contend(t, locker, token)
	check(t, errors.Join(client.FlushAll(t.Context()).Err(), client.ScriptFlush(t.Context()).Err()))
	contend(t, locker, token)

	link.LoseAnswerTo("NX") // go-redis then sends it again
	held, err := locker.TryLock(t.Context(), "name")
	check(t, err)
	check(t, held.Unlock(t.Context()))
}

func TestOnACluster(t *testing.T) {
	_, client := servertest.OwnCluster(t)
	locker := lock.New(client, lock.Options{Timeout: 5 * time.Second})
	for _, name := range []string{"", "a", "}", "{b}"} {
		held, err := locker.TryLock(t.Context(), name)
		check(t, err)
		check(t, errors.Join(second(held.Fence(t.Context())), held.Unlock(t.Context())))
	}
}

func TestSlowHolderCannotFreeTheNext(t *testing.T) {
	locker, ctx := shared(t, lock.Options{Lease: 500 * time.Millisecond, NoWatchdog: true}), t.Context()
	a := take(ctx, t, locker)
	b := take(ctx, t, locker)
	wantError(t, "a's context when b got the lock", context.Cause(a.Context()), lock.ErrLost)
	wantError(t, "extend", a.Extend(ctx), lock.ErrLost)
	wantError(t, "fence", second(a.Fence(ctx)), lock.ErrLost)
	wantError(t, "unlock", a.Unlock(ctx), lock.ErrLost)
	wantError(t, "a third", second(locker.TryLock(ctx, "name")), lock.ErrHeld)

	time.Sleep(200 * time.Millisecond)
	before, err := b.TTL(ctx)
	check(t, errors.Join(err, b.Extend(ctx)))
	if after, err := b.TTL(ctx); err != nil || after <= before || after > 500*time.Millisecond {
		t.Errorf("Extend took the TTL from %v to %v: %v", before, after, err)
	}
	check(t, b.Unlock(ctx))
	wantError(t, "second unlock", b.Unlock(ctx), lock.ErrLost)
}

func TestWatchdogKeepsTheLockUntilItsContextEnds(t *testing.T) {
	locker := shared(t, lock.Options{Lease: 400 * time.Millisecond, MaxWait: 1500 * time.Millisecond})
	ctx, cancel := context.WithCancel(t.Context())
	held := take(ctx, t, locker)
	wantError(t, "a wait of several leases", second(locker.Lock(t.Context(), "name")), lock.ErrHeld)
	check(t, held.Context().Err())
	cancel()
	check(t, take(t.Context(), t, locker).Unlock(t.Context()))
}

func TestReentryThroughTheLocksContext(t *testing.T) {
	locker := shared(t, lock.Options{})
	outer := take(t.Context(), t, locker)
	check(t, take(outer.Context(), t, locker).Unlock(t.Context()))
	wantError(t, "after the inner unlock", second(locker.TryLock(t.Context(), "name")), lock.ErrHeld)
	check(t, outer.Unlock(t.Context()))
	check(t, second(locker.TryLock(t.Context(), "name")))
}

func TestContextEndsWhenTheLeaseIsLostOrInDoubt(t *testing.T) {
	server := servertest.Own(t, servers.StartRedis)
	client := servertest.Redis(t, server.URL)
	held := take(t.Context(), t, lock.New(client, lock.Options{Lease: 3 * time.Second}))
	check(t, client.FlushAll(t.Context()).Err())
	awaitLoss(t, held, 2*time.Second) // at the first renewal

	held = take(t.Context(), t, lock.New(client, lock.Options{Lease: 300 * time.Millisecond, Timeout: 2 * time.Second}))
	server.Freeze()
	awaitLoss(t, held, time.Second) // while that renewal still hangs
	server.Thaw()
	wantError(t, "unlock", held.Unlock(t.Context()), lock.ErrLost)
}

func TestNoRenewalOutlivesARelease(t *testing.T) {
	const lease = 60 * time.Millisecond
	client := servertest.Redis(t, servertest.Own(t, servers.StartRedis).URL)
	locker := lock.New(client, lock.Options{Lease: lease, Timeout: 5 * time.Second})
	var taken atomic.Int64
	servertest.Race(20, func(worker int) {
		random := rand.New(rand.NewPCG(1, uint64(worker)))
		for range 50 {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Duration(random.Int64N(int64(lease/2))), cancel)
			if held, err := locker.Lock(ctx, fmt.Sprint(worker/2)); err == nil {
				taken.Add(1)
				time.Sleep(time.Duration(random.Int64N(int64(lease / 2))))
				_ = held.Unlock(ctx) // on a busy machine it may well be lost
			}
		}
	})
	time.Sleep(lease)
	check(t, client.ConfigResetStat(t.Context()).Err())
	if keys := client.Keys(t.Context(), "*").Val(); len(keys) > 0 || taken.Load() < 100 {
		t.Errorf("%d of 1,000 were taken, and these are left: %v", taken.Load(), keys)
	}
	time.Sleep(2 * lease)
	if stats := client.Info(t.Context(), "commandstats").Val(); strings.Contains(stats, "eval") {
		t.Errorf("scripts still run: %s", stats)
	}
}

func TestRedlockWithTwoOfFiveNodesDown(t *testing.T) {
	var nodes []*servers.Server
	var clients []redis.UniversalClient
	for i := range 5 {
		nodes = append(nodes, servertest.Own(t, servers.StartRedis))
		clients = append(clients, servertest.Redis(t, nodes[i].URL))
	}
	options, token := lock.Options{Lease: 5 * time.Second, Timeout: 250 * time.Millisecond}, new(atomic.Int64)
	// One node's counter is far ahead, as if by its clock, and then that node dies.
	check(t,
		clients[0].Set(t.Context(), "lock:lock:{nname}:fence", time.Now().Add(time.Hour).UnixMicro(), time.Hour).Err())
	locker := lock.NewRedlock(clients, options)
	first := take(t.Context(), t, locker)
	highest, err := first.Fence(t.Context())
	check(t, errors.Join(err, first.Unlock(t.Context())))
	token.Store(highest)
	nodes[0].Kill()
	nodes[1].Freeze()
	contend(t, locker, token)

	held := take(t.Context(), t, locker)
	check(t, errors.Join(held.Extend(t.Context()), second(held.TTL(t.Context()))))
	nodes[2].Kill()
	if _, err := locker.TryLock(t.Context(), "other"); err == nil || errors.Is(err, lock.ErrHeld) {
		t.Errorf("with three nodes down, TryLock gave %v", err)
	}
	if left := clients[4].Keys(t.Context(), "*other*").Val(); len(left) > 0 {
		t.Errorf("the failed try left %v", left)
	}
	awaitLoss(t, held, options.Lease+time.Second)
}

func TestHolderFrozenPastItsLease(t *testing.T) {
	const variable = "LOCK_PREFIX"
	client := servertest.Redis(t, servertest.RedisURL(t))
	options := lock.Options{Prefix: os.Getenv(variable), Lease: 500 * time.Millisecond, Timeout: 5 * time.Second}
	if options.Prefix != "" {
		held := take(t.Context(), t, lock.New(client, options))
		fmt.Println(held.Fence(t.Context()))
		awaitLoss(t, held, time.Minute)
		wantError(t, "unlock", held.Unlock(t.Context()), lock.ErrLost)
		return
	}
	options.Prefix = servertest.Namespace()
	holder, err := servers.Spawn(filepath.Join(t.TempDir(), "output"),
		[]string{
			variable + "=" + options.Prefix, "SECKILL_TEST_REDIS_URL=" + servertest.RedisURL(t),
		}, os.Args[0], "-test.run="+t.Name())
	check(t, err)
	defer holder.Kill()
	var theirs int64
	check(t, holder.Await(t.Context(), func(context.Context) error {
		return second(fmt.Sscan(holder.Output(), &theirs))
	}))

	holder.Freeze()
	held := take(t.Context(), t, lock.New(client, options))
	holder.Thaw()
	if code, err := holder.Wait(t.Context()); code != 0 || err != nil {
		t.Errorf("the frozen holder did not learn of its loss: %s", holder.Output())
	}
	if ours, err := held.Fence(t.Context()); ours <= theirs || err != nil {
		t.Errorf("token %d followed %d: %v", ours, theirs, err)
	}
	check(t, held.Unlock(t.Context()))
}
