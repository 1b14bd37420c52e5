package sale

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/seckill-go/seckill/pkg/ratelimit"
)

// Level is what a rate limit counts by.
type Level string

// The levels.
const (
	LevelIP    Level = "ip"
	LevelBuyer Level = "buyer"
	LevelSale  Level = "sale"
)

// Route is the requests that a rate limit applies to.
type Route string

// The routes. RouteOrders is reading and cancelling.
const (
	RouteBuy    Route = "buy"
	RouteOrders Route = "orders"
)

const (
	maxLimits     = 12
	maxQueueDelay = 3 * time.Second
)

// Limit is one rate limit, as the operator wrote it.
type Limit struct {
	Level     Level               `json:"level"`
	Algorithm ratelimit.Algorithm `json:"algorithm"`
	Limit     int64               `json:"limit"`
	Window    Duration            `json:"window"`
	Burst     int64               `json:"burst,omitzero"`
	Route     Route               `json:"route,omitzero"`
	Shadow    bool                `json:"shadow,omitzero"`
}

// AppliesTo reports whether the limit counts requests on route.
func (l Limit) AppliesTo(route Route) bool { return cmp.Or(l.Route, RouteBuy) == route }

// Rule is the limit as the limiter takes it.
func (l Limit) Rule(name string) ratelimit.Rule {
	return ratelimit.Rule{Name: name, Algorithm: l.Algorithm, Limit: l.Limit, Window: time.Duration(l.Window), Burst: l.Burst, Shadow: l.Shadow}
}

func defaultLimits() (limits []Limit) {
	const second = Duration(time.Second)
	for _, route := range []Route{RouteBuy, RouteOrders} {
		limits = append(limits,
			Limit{Level: LevelIP, Algorithm: ratelimit.FixedWindow, Limit: 1000, Window: second, Route: route},
			Limit{Level: LevelBuyer, Algorithm: ratelimit.TokenBucket, Limit: 5, Window: second, Burst: 10, Route: route},
			Limit{Level: LevelSale, Algorithm: ratelimit.SlidingCounter, Limit: 100_000, Window: second, Route: route})
	}
	return limits
}

func checkLimits(limits []Limit) error {
	if len(limits) > maxLimits {
		return Invalid("limits", "must have at most %d rules", maxLimits)
	}
	for i, limit := range limits {
		field, rule := fmt.Sprintf("limits[%d].", i), limit.Rule("any")
		bad, invalid := errors.AsType[*ratelimit.RuleError](rule.Validate())
		switch {
		case limit.Level != LevelIP && limit.Level != LevelBuyer && limit.Level != LevelSale:
			return Invalid(field+"level", "must be ip, buyer or sale")
		case !limit.AppliesTo(RouteBuy) && !limit.AppliesTo(RouteOrders):
			return Invalid(field+"route", "must be buy or orders")
		case invalid:
			return Invalid(field+bad.Field, "%s", bad.Problem)
		case rule.MaxDelay() > maxQueueDelay:
			return Invalid(field+"burst", "is a queue that takes %v to drain; the most is %v", rule.MaxDelay(), maxQueueDelay)
		}
	}
	return nil
}
