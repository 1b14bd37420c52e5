// Package lock is a lease on a name in Redis: SET NX PX with an owner token.
//
// A lock saves duplicate work. It cannot make work safe: a holder may be paused
// past its lease, and a failover can lose a lock that was granted.
package lock

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/lua"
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
	// Lease is how long a lock lasts unless it is extended (10 s).
	Lease time.Duration
}

// Locker hands out locks.
type Locker struct {
	client redis.UniversalClient
	prefix string
	lease  time.Duration
}

// New returns a Locker on client.
func New(client redis.UniversalClient, options Options) *Locker {
	return &Locker{client: client, prefix: cmp.Or(options.Prefix, "lock"), lease: cmp.Or(options.Lease, 10*time.Second)}
}

// Lock is one holding of a lock.
type Lock struct {
	locker       *Locker
	key, owner   string
	stopWatchdog func()
}

// TryLock takes the lock or returns ErrHeld.
func (l *Locker) TryLock(ctx context.Context, name string) (*Lock, error) {
	lock := &Lock{locker: l, key: l.prefix + ":lock:{" + name + "}", owner: rand.Text(), stopWatchdog: func() {}}
	// With GET, a command that the client re-sent recognises its own lock.
	holder, err := l.client.Do(ctx, "SET", lock.key, lock.owner, "NX", "PX", l.lease.Milliseconds(), "GET").Text()
	switch {
	case errors.Is(err, redis.Nil) || holder == lock.owner:
		return lock, nil
	case err != nil:
		return nil, fmt.Errorf("lock: %w", err)
	}
	return nil, ErrHeld
}

// Extend starts the lease again, or returns ErrLost.
func (l *Lock) Extend(ctx context.Context) error {
	return l.asOwner(ctx, lua.LockExtend, l.owner, l.locker.lease.Milliseconds())
}

// Watch starts a watchdog that extends the lease until Unlock or the end of ctx.
func (l *Lock) Watch(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	l.stopWatchdog = func() { cancel(); <-stopped }
	go func() {
		defer close(stopped)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(l.locker.lease / 3):
			}
			if errors.Is(l.Extend(ctx), ErrLost) {
				return
			}
		}
	}()
}

// Unlock frees the lock. It returns ErrLost, and frees nothing, if the lease had ended.
func (l *Lock) Unlock(ctx context.Context) error {
	l.stopWatchdog()
	return l.asOwner(ctx, lua.LockFree, l.owner)
}

func (l *Lock) asOwner(ctx context.Context, script *redis.Script, args ...any) error {
	held, err := script.Run(ctx, l.locker.client, []string{l.key}, args...).Bool()
	if err != nil {
		return fmt.Errorf("lock: %w", err)
	}
	if !held {
		return ErrLost
	}
	return nil
}
