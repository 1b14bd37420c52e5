package flow

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	maxLimits     = 12
	maxQueueDelay = 3 * time.Second
)

// RateLimited is the refusal of a caller who is over a limit.
type RateLimited struct {
	Level  sale.Level
	Result ratelimit.Result
}

func (e *RateLimited) Error() string { return "over the limit at the level " + string(e.Level) }

// CheckLimits refuses limits that could not be applied.
func CheckLimits(limits []sale.Limit) error {
	if len(limits) > maxLimits {
		return sale.Invalid("limits", "must have at most %d rules", maxLimits)
	}
	for i, limit := range limits {
		field, rule := fmt.Sprintf("limits[%d].", i), ruleOf(limit, "any")
		bad, invalid := errors.AsType[*ratelimit.RuleError](rule.Validate())
		switch {
		case limit.Level != sale.LevelIP && limit.Level != sale.LevelBuyer && limit.Level != sale.LevelSale:
			return sale.Invalid(field+"level", "must be ip, buyer or sale")
		case !limit.AppliesTo(sale.RouteBuy) && !limit.AppliesTo(sale.RouteOrders):
			return sale.Invalid(field+"route", "must be buy or orders")
		case invalid:
			return sale.Invalid(field+bad.Field, "%s", bad.Problem)
		case rule.MaxDelay() > maxQueueDelay:
			return sale.Invalid(field+"burst", "is a queue that takes %v to drain; the most is %v",
				rule.MaxDelay(), maxQueueDelay)
		}
	}
	return nil
}

func ruleOf(l sale.Limit, name string) ratelimit.Rule {
	return ratelimit.Rule{
		Name: name, Algorithm: ratelimit.Algorithm(l.Algorithm),
		Limit: l.Limit, Window: l.Window, Burst: l.Burst, Shadow: l.Shadow,
	}
}

// limiters are a sale's rate limits.
type limiters map[sale.Route]*limiter

type limiter struct {
	*ratelimit.Limiter
	levels  []sale.Level
	levelOf map[string]sale.Level // by rule name
}

func newLimiters(store *ratelimit.Store, s *sale.Sale) (all limiters, err error) {
	all = limiters{}
	for _, route := range []sale.Route{sale.RouteBuy, sale.RouteOrders} {
		if all[route], err = newLimiter(store, s, route); err != nil {
			return nil, err
		}
	}
	return all, nil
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
			name := string(limit.Level) + strconv.Itoa(alike[kind])
			rules = append(rules, ruleOf(limit, name))
			l.levels = append(l.levels, limit.Level)
			l.levelOf[name] = limit.Level
		}
	}
	l.Limiter, err = store.Limiter(s.UniqueName()+"/"+string(route), rules...)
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
func (l *limiter) knownRefusal(caller Caller) error {
	if result, known := l.KnownRefusal(l.keys(caller)...); known {
		return l.refuse(result)
	}
	return nil
}

// admit charges the caller, and waits out a leaky bucket's queue.
func (l *limiter) admit(ctx context.Context, caller Caller) error {
	result, err := l.Allow(ctx, l.keys(caller)...)
	if err != nil {
		return fmt.Errorf("limit: %w", err)
	}
	for _, name := range result.Shadowed {
		metrics.RateLimited.WithLabelValues(string(l.levelOf[name]), "true").Inc()
	}
	if !result.Allowed {
		return l.refuse(result)
	}
	return result.Hold(ctx)
}

func (l *limiter) refuse(result ratelimit.Result) error {
	level := l.levelOf[result.Rule.Name]
	metrics.RateLimited.WithLabelValues(string(level), "false").Inc()
	return &RateLimited{Level: level, Result: result}
}
