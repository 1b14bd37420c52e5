package flow

import (
	"context"
	"fmt"
	"strconv"

	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// RateLimited is a rate_limited refusal, with the figures for its headers.
type RateLimited struct {
	Level  sale.Level
	Result ratelimit.Result
}

func (e *RateLimited) Error() string { return e.Unwrap().Error() }

func (e *RateLimited) Unwrap() error { return tooManyAt[e.Level] }

var tooManyAt = func() map[sale.Level]*sale.Refusal {
	refusals := map[sale.Level]*sale.Refusal{}
	for level := range limitedAt {
		refusals[level] = &sale.Refusal{Code: sale.RateLimited, Level: level, Detail: "Too many requests. Try again after the seconds in Retry-After."}
	}
	return refusals
}()

// limiters are a sale's rate limits, by route.
type limiters struct{ buy, orders *limiter }

type limiter struct {
	*ratelimit.Limiter
	levels  []sale.Level
	levelOf map[string]sale.Level // by rule name
}

func newLimiters(store *ratelimit.Store, s *sale.Sale) (_ *limiters, err error) {
	var both limiters
	if both.buy, err = newLimiter(store, s, sale.RouteBuy); err != nil {
		return nil, err
	}
	both.orders, err = newLimiter(store, s, sale.RouteOrders)
	return &both, err
}

func newLimiter(store *ratelimit.Store, s *sale.Sale, route sale.Route) (_ *limiter, err error) {
	l := &limiter{levelOf: map[string]sale.Level{}}
	var rules []ratelimit.Rule
	// Usage is kept by name, algorithm and window, so a name must not depend on a
	// rule's limit or its place in the list. Only rules that are otherwise alike
	// are numbered, with shadows last, so that trying one out leaves the real one alone.
	alike := map[sale.Limit]int{}
	for _, shadow := range []bool{false, true} {
		for _, limit := range s.Limits {
			if !limit.AppliesTo(route) || limit.Shadow != shadow {
				continue
			}
			kind := sale.Limit{Level: limit.Level, Algorithm: limit.Algorithm, Window: limit.Window}
			alike[kind]++
			rule := limit.Rule(string(limit.Level) + strconv.Itoa(alike[kind]))
			rules, l.levels, l.levelOf[rule.Name] = append(rules, rule), append(l.levels, limit.Level), limit.Level
		}
	}
	l.Limiter, err = store.Limiter(s.ID+"/"+string(route), rules...)
	return l, err
}

func (l *limiter) keys(caller Caller) []string {
	keys := make([]string, len(l.levels))
	for i, level := range l.levels {
		switch level {
		case sale.LevelIP:
			keys[i] = caller.Address
		case sale.LevelBuyer:
			keys[i] = caller.Buyer
		case sale.LevelSale: // everyone shares the empty key
		}
	}
	return keys
}

// knownRefusal refuses, with no I/O, a caller whom Redis has just refused.
func (l *limiter) knownRefusal(keys []string) error {
	if result, known := l.KnownRefusal(keys...); known {
		return l.refuse(result)
	}
	return nil
}

// admit charges the caller, and waits out a leaky bucket's queue.
func (l *limiter) admit(ctx context.Context, keys []string) error {
	result, err := l.Allow(ctx, keys...)
	if err != nil {
		return fmt.Errorf("limit: %w", err)
	}
	for _, name := range result.Shadowed {
		countLimited(l.levelOf[name], true)
	}
	if !result.Allowed {
		return l.refuse(result)
	}
	return result.Hold(ctx)
}

func (l *limiter) refuse(result ratelimit.Result) error {
	level := l.levelOf[result.Rule.Name]
	countLimited(level, false)
	return &RateLimited{Level: level, Result: result}
}

func countLimited(level sale.Level, shadow bool) {
	metrics.RateLimited.WithLabelValues(string(level), strconv.FormatBool(shadow)).Inc()
}
