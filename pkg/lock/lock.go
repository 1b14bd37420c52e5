package lock

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/lua"
)

// fenceTTL is how far back a node's clock may jump without harm to fencing tokens.
const fenceTTL = time.Hour

// Lock is one holding of a lock.
type Lock struct {
	locker     *Locker
	key, owner string
	ctx        context.Context
	end        context.CancelCauseFunc

	mu        sync.Mutex
	entries   int
	sureUntil time.Time
	// doubt ends ctx on time, even while a renewal hangs.
	doubt, watchdog *time.Timer
}

// holding is the context key under which a lock can be entered again.
type holding struct {
	locker *Locker
	key    string
}

func (l *Lock) start(ctx context.Context, began time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ctx, l.end = context.WithCancelCause(context.WithValue(ctx, holding{l.locker, l.key}, l))
	l.sureUntil = l.locker.sureUntil(began)
	if l.locker.options.NoWatchdog {
		l.armDoubt()
	} else {
		l.watchdog = time.AfterFunc(l.locker.options.Lease/3, l.renew)
	}
}

// armDoubt ends the Context at sureUntil. Most locks are freed before their first
// renewal, and never need it. The caller holds mu.
func (l *Lock) armDoubt() {
	if l.doubt == nil {
		l.doubt = time.AfterFunc(time.Until(l.sureUntil), func() { l.end(ErrLost) })
	} else {
		l.doubt.Reset(time.Until(l.sureUntil))
	}
}

func (l *Lock) enter() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries == 0 {
		return false
	}
	l.entries++
	return true
}

func (l *Lock) renew() {
	l.mu.Lock()
	l.armDoubt()
	l.mu.Unlock()
	pause := l.locker.options.Lease / 3
	if l.Extend(l.ctx) != nil {
		pause /= 4
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() == nil {
		l.watchdog.Reset(pause)
	}
}

// Context ends at Unlock, with the context that took the lock, or as soon as
// the lease is lost or in doubt. In that case its context.Cause is ErrLost.
func (l *Lock) Context() context.Context { return l.ctx }

// Extend starts the lease again. A lock whose Context has ended stays ended.
func (l *Lock) Extend(ctx context.Context) error {
	began := time.Now()
	if _, err := l.asOwner(ctx, lua.LockExtend, []string{l.key}, l.locker.options.Lease.Milliseconds()); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.ended(); err != nil {
		return err
	}
	if until := l.locker.sureUntil(began); until.After(l.sureUntil) {
		l.sureUntil = until
		l.armDoubt()
	}
	return nil
}

// TTL asks Redis what is left of the lease.
func (l *Lock) TTL(ctx context.Context) (time.Duration, error) {
	left, err := l.asOwner(ctx, lua.LockTTL, []string{l.key})
	if err != nil {
		return 0, err
	}
	return time.Duration(left.agreed()) * time.Millisecond, nil
}

// Fence draws a token that is higher than any drawn for this name before. Send
// it with each write, and have the store refuse one below the highest it has seen.
// Tokens can go back only if Redis loses its counter, as in a failover, and the
// clock that takes over is behind.
func (l *Lock) Fence(ctx context.Context) (int64, error) {
	keys := []string{l.key, l.key + ":fence"}
	tokens, err := l.asOwner(ctx, lua.LockFence, keys, 0, fenceTTL.Milliseconds())
	if err != nil {
		return 0, err
	}
	// A majority must know the token, so that the next holder's majority meets it.
	if tokens.agreed() < tokens[0] {
		if _, err := l.asOwner(ctx, lua.LockFence, keys, tokens[0], fenceTTL.Milliseconds()); err != nil {
			return 0, err
		}
	}
	return tokens[0], nil
}

// Unlock frees the lock, even if ctx has ended. It returns ErrLost if the lease
// had ended or was in doubt, and never frees another owner's lock.
func (l *Lock) Unlock(ctx context.Context) error {
	l.mu.Lock()
	l.entries = max(0, l.entries-1)
	last, lost := l.entries == 0, errors.Is(l.ended(), ErrLost)
	if last {
		l.end(nil)
		for _, timer := range []*time.Timer{l.doubt, l.watchdog} {
			if timer != nil {
				timer.Stop()
			}
		}
	}
	l.mu.Unlock()

	if last {
		freed, err := l.run(ctx, lua.LockFree, []string{l.key})
		if err != nil && !lost {
			return err
		}
		lost = lost || freed.agreed() == 0
	}
	if lost {
		return ErrLost
	}
	return nil
}

// ended is why the Context ended, or nil. It reads the clock, because a process
// that has just been thawed may get here before its timers run. The caller holds mu.
func (l *Lock) ended() error {
	if !time.Now().Before(l.sureUntil) {
		l.end(ErrLost)
	}
	return context.Cause(l.ctx)
}

// asOwner runs a script that answers 0 to anyone but the owner.
func (l *Lock) asOwner(ctx context.Context, script *redis.Script, keys []string, args ...any) (answers, error) {
	l.mu.Lock()
	err := l.ended()
	l.mu.Unlock()
	if err != nil {
		return nil, err
	}
	all, err := l.run(ctx, script, keys, args...)
	if err == nil && all.agreed() == 0 {
		l.end(ErrLost)
		err = ErrLost
	}
	return all, err
}

func (l *Lock) run(ctx context.Context, script *redis.Script, keys []string, args ...any) (answers, error) {
	args = append([]any{l.owner}, args...)
	return l.locker.poll(func(node redis.UniversalClient) (int64, error) {
		return script.Run(ctx, node, keys, args...).Int64()
	})
}
