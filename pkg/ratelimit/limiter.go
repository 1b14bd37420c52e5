package ratelimit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"
)

// maxKeyBytes bounds what a key costs to keep. A longer one is hashed.
const maxKeyBytes = 256

// ErrCost means that a call could never pass, however long it waited.
var ErrCost = errors.New("ratelimit: impossible cost")

// Limiter applies a set of rules. It is cheap to build. Limiters of one name
// share their usage, in one process or many.
//
// Its methods take a key for each rule, in the rules' order: an address, a
// user's id, or "" for a rule that counts everyone together.
type Limiter struct {
	store *Store
	name  string
	rules atomic.Pointer[ruleSet]
}

// ruleSet is never changed, so all calls in a batch have the same rules.
type ruleSet struct {
	prefix       string
	rules        []Rule
	rulePrefixes []string
}

type request struct {
	keys []string
	cost int64
	peek bool
}

// Limiter builds a limiter. The error of an invalid rule wraps a *RuleError.
func (s *Store) Limiter(name string, rules ...Rule) (*Limiter, error) {
	if !validName.MatchString(name) {
		return nil, fmt.Errorf("ratelimit: name %q must be 1 to 100 letters, digits or _ . / -", name)
	}
	l := &Limiter{store: s, name: name}
	if err := l.Update(rules...); err != nil {
		return nil, err
	}
	return l, nil
}

// Update replaces the rules while the limiter is in use, in this process. It
// takes as many as before, because callers pass a key for each.
func (l *Limiter) Update(rules ...Rule) error {
	if old := l.rules.Load(); old != nil && len(old.rules) != len(rules) {
		return fmt.Errorf("ratelimit: %d rules cannot replace %d", len(rules), len(old.rules))
	}
	if len(rules) > MaxRules {
		return fmt.Errorf("ratelimit: %d rules; the most is %d", len(rules), MaxRules)
	}
	set := &ruleSet{prefix: l.store.options.Prefix + ":{" + l.name + "}:", rules: slices.Clone(rules)}
	for _, rule := range rules {
		prefix := set.prefix + rule.Name + ":" + initials[rule.Algorithm] + rule.Window.String() + ":"
		err := rule.Validate()
		if slices.Contains(set.rulePrefixes, prefix) {
			err = &RuleError{"name", "is used twice with the same algorithm and window"}
		}
		if err != nil {
			return fmt.Errorf("ratelimit: rule %q: %w", rule.Name, err)
		}
		set.rulePrefixes = append(set.rulePrefixes, prefix)
	}
	l.rules.Store(set)
	return nil
}

// Allow decides a call that costs one unit.
func (l *Limiter) Allow(ctx context.Context, keys ...string) (Result, error) {
	return l.AllowN(ctx, 1, keys...)
}

// AllowN decides a call that costs n units. A refused call is charged to no rule.
//
// A failure of Redis is not an error. The errors are the context's, ErrCost, a
// wrong number of keys, and batch.ErrFull when 16,384 calls are already waiting.
func (l *Limiter) AllowN(ctx context.Context, n int64, keys ...string) (Result, error) {
	return l.ask(ctx, request{keys: keys, cost: n})
}

// Peek says whether Allow would admit a call now, and charges nothing.
func (l *Limiter) Peek(ctx context.Context, keys ...string) (Result, error) {
	return l.ask(ctx, request{keys: keys, cost: 1, peek: true})
}

// KnownRefusal reports, with no I/O, whether Redis has just refused an Allow of one of these keys.
func (l *Limiter) KnownRefusal(keys ...string) (Result, bool) {
	return l.store.refusals.find(l.rules.Load(), request{keys: keys, cost: 1})
}

// Wait blocks until a call that costs n is admitted and has waited out its
// Delay. It fails at once if ctx would end before the next try.
func (l *Limiter) Wait(ctx context.Context, n int64, keys ...string) error {
	for {
		result, err := l.AllowN(ctx, n, keys...)
		if err != nil {
			return err
		}
		if result.Allowed {
			return result.Hold(ctx)
		}
		// The jitter keeps waiters from coming back together.
		if err := sleep(ctx, result.RetryAfter+rand.N(min(result.RetryAfter/10, 50*time.Millisecond)+1)); err != nil {
			return err
		}
	}
}

// Hold waits out the Delay of an allowed call.
func (r Result) Hold(ctx context.Context) error { return sleep(ctx, r.Delay) }

// Reset forgets the usage of one key under the rule of that name. Other
// processes may go on refusing it from memory for up to a second.
func (l *Limiter) Reset(ctx context.Context, rule, key string) error {
	set, command := l.rules.Load(), []any{"DEL"}
	for i := range set.rules {
		if set.rules[i].Name == rule {
			usage := usageKey{set.rulePrefixes[i], shortened([]string{key})[0]}
			command = append(command, usage.rulePrefix+usage.key)
			defer l.store.refusals.known.Invalidate(usage)
			defer l.store.buckets.levels.Invalidate(usage)
		}
	}
	switch {
	case len(command) == 1:
		return fmt.Errorf("ratelimit: no rule is named %q", rule)
	case l.store.client == nil:
		return nil
	}
	return l.store.client.Do(ctx, command...).Err()
}

func (l *Limiter) ask(ctx context.Context, call request) (Result, error) {
	set := l.rules.Load()
	if len(call.keys) != len(set.rules) {
		return Result{}, fmt.Errorf("ratelimit: %d keys for %d rules", len(call.keys), len(set.rules))
	}
	if call.cost < 1 {
		return Result{}, fmt.Errorf("%w: %d is below 1", ErrCost, call.cost)
	}
	for _, rule := range set.rules {
		if call.cost > rule.capacity() && !rule.Shadow {
			return Result{}, fmt.Errorf("%w: rule %q admits at most %d at once, not %d",
				ErrCost, rule.Name, rule.capacity(), call.cost)
		}
	}
	call.keys = shortened(call.keys)
	switch {
	case len(set.rules) == 0:
		return Result{Allowed: true}, nil
	case l.store.client == nil:
		return l.store.buckets.decide(set, call), nil
	}
	if result, known := l.store.refusals.find(set, call); known && !call.peek {
		return result, nil
	}
	return l.store.batches.Do(ctx, set, call)
}

// shortened is a copy of keys, which a batch may still read after its caller has left.
func shortened(keys []string) []string {
	keys = slices.Clone(keys)
	for i, key := range keys {
		if len(key) > maxKeyBytes {
			keys[i] = digest(key)
		}
	}
	return keys
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func sleep(ctx context.Context, duration time.Duration) error {
	if duration <= 0 {
		return nil
	}
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < duration {
		return fmt.Errorf("ratelimit: a wait of %v: %w", duration, context.DeadlineExceeded)
	}
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
