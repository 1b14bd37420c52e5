// Package lock is a lease on a name in Redis: SET NX PX with an owner token, a
// watchdog that renews it, and a context that ends once it is lost or in doubt.
// With several independent nodes the same code is Redlock.
//
// # What it cannot promise
//
// A Redis lock saves duplicate work. It cannot make work safe. A holder may be
// paused past its lease, between checking its context and writing, and then
// writes beside the next holder. A failover can lose a lock that was granted, and
// a clock that jumps ends a lease early. Redlock survives the loss of a minority
// of nodes, and none of the rest.
//
// Where two holders would do harm, the thing they write to must refuse the stale
// one: by a fencing token, or by a transaction of its own. That is why the order
// service never rests on a lock here. Its locks only thin the crowd and spare the
// database a second cache load; MySQL's row lock decides every order.
package lock

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/lua"
	"github.com/seckill-go/seckill/pkg/redisconn"
)

var (
	// ErrHeld means that someone else holds the lock.
	ErrHeld = errors.New("lock: held by another owner")
	// ErrLost means that the lease ended, or may have, before its owner was done.
	ErrLost = errors.New("lock: lost")
)

// Options configure a Locker. The zero value is ready to use.
type Options struct {
	// Prefix starts every Redis key ("lock").
	Prefix string
	// Lease is how long a lock outlives its last renewal, and so how long a dead
	// holder blocks others (10 s; at least 10 ms).
	Lease time.Duration
	// NoWatchdog leaves renewal to Extend. By default it happens each third of a lease.
	NoWatchdog bool
	// MaxWait bounds the wait in Lock. By default only its context does.
	MaxWait time.Duration
	// Timeout is how long to wait for a node (a twentieth of the lease, and at least 100 ms).
	Timeout time.Duration
}

// Locker hands out locks.
type Locker struct {
	nodes   []redis.UniversalClient
	options Options
}

// New returns a Locker on one Redis, which may be a Sentinel group or a Cluster.
func New(client redis.UniversalClient, options Options) *Locker {
	return NewRedlock([]redis.UniversalClient{client}, options)
}

// NewRedlock returns a Locker that needs a majority of independent nodes. A node
// that has lost its data must stay away for one lease.
func NewRedlock(nodes []redis.UniversalClient, options Options) *Locker {
	options.Prefix = cmp.Or(options.Prefix, "lock")
	options.Lease = cmp.Or(options.Lease, 10*time.Second)
	options.Timeout = cmp.Or(options.Timeout, max(options.Lease/20, redisconn.DefaultTimeout))
	l := &Locker{options: options}
	for _, node := range nodes {
		l.nodes = append(l.nodes, redisconn.Guard(node, options.Timeout))
	}
	return l
}

// TryLock takes the lock or returns ErrHeld.
//
// The lock is renewed until Unlock or the end of ctx, so ctx must last as long as
// the work. If ctx comes from this lock's own Context, the lock is entered again,
// and freed by the last Unlock.
func (l *Locker) TryLock(ctx context.Context, name string) (*Lock, error) {
	switch {
	case len(l.nodes) == 0 || l.options.Lease < 10*time.Millisecond:
		return nil, errors.New("lock: a Locker needs a node, and a Lease of at least 10ms")
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	}
	// The letter keeps the hash tag from being empty, whatever the name.
	key := l.options.Prefix + ":lock:{n" + name + "}"
	if held, ok := ctx.Value(holding{l, key}).(*Lock); ok && held.enter() {
		return held, nil
	}

	lock, began := &Lock{locker: l, key: key, owner: rand.Text(), entries: 1}, time.Now()
	answers, err := l.poll(func(node redis.UniversalClient) (int64, error) {
		err := node.Do(ctx, "SET", key, lock.owner, "NX", "PX", l.options.Lease.Milliseconds()).Err()
		if errors.Is(err, redis.Nil) { // the holder may be us, if the client re-sent that
			return lua.LockTTL.Run(ctx, node, []string{key}, lock.owner).Int64()
		} else if err != nil {
			return 0, err
		}
		return 1, nil
	})
	if answers.agreed() > 0 && time.Now().Before(l.sureUntil(began)) {
		lock.start(ctx, began)
		return lock, nil
	}
	if err != nil || answers[0] > 0 { // some node may have granted it
		_, _ = lock.run(ctx, lua.LockFree, []string{key})
	}
	if answers.agreed() > 0 {
		err = errors.New("lock: Redis took longer than the lease to grant it")
	}
	return nil, cmp.Or(err, ErrHeld)
}

// Lock waits for the lock, trying at growing, jittered intervals of up to about
// 100 ms. Waiters are not served in order. It returns ErrHeld after MaxWait, and
// does not wait out a failure of Redis. See TryLock for the part that ctx plays.
func (l *Locker) Lock(ctx context.Context, name string) (*Lock, error) {
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: 2 * time.Millisecond, RandomizationFactor: 0.5,
		Multiplier: 2, MaxInterval: 70 * time.Millisecond,
	}
	return backoff.Retry(ctx, func() (*Lock, error) {
		lock, err := l.TryLock(ctx, name)
		if err != nil && !errors.Is(err, ErrHeld) {
			err = backoff.Permanent(err)
		}
		return lock, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(l.options.MaxWait))
}

// sureUntil is when a lease may have ended. It counts from before the request,
// less an allowance for clocks that run at different speeds.
func (l *Locker) sureUntil(began time.Time) time.Time {
	return began.Add(l.options.Lease - l.options.Lease/100 - 2*time.Millisecond)
}

// answers has a number from each node, highest first. 0 is a no, or no answer.
type answers []int64

// agreed is the highest number that a majority reaches.
func (a answers) agreed() int64 { return a[len(a)/2] }

// poll asks all nodes at once. It fails only if too few answered to form a majority.
func (l *Locker) poll(ask func(redis.UniversalClient) (int64, error)) (answers, error) {
	if len(l.nodes) == 1 {
		answer, err := ask(l.nodes[0])
		return answers{answer}, err
	}
	all, failures := make(answers, len(l.nodes)), make([]error, len(l.nodes))
	var asking sync.WaitGroup
	for i, node := range l.nodes {
		asking.Go(func() { all[i], failures[i] = ask(node) })
	}
	asking.Wait()
	slices.Sort(all)
	slices.Reverse(all)
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	if 2*len(failures) >= len(l.nodes) {
		return all, errors.Join(failures...)
	}
	return all, nil
}
