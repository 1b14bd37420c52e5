package sale

import (
	"cmp"
	"time"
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

// Limit is one rate limit, as the operator wrote it. The flow checks and applies it.
type Limit struct {
	Level     Level
	Algorithm string
	Limit     int64
	Window    time.Duration
	Burst     int64
	Route     Route
	Shadow    bool
}

// AppliesTo reports whether the limit counts requests on route.
func (l Limit) AppliesTo(route Route) bool { return cmp.Or(l.Route, RouteBuy) == route }

func defaultLimits() (limits []Limit) {
	for _, route := range []Route{RouteBuy, RouteOrders} {
		limits = append(limits,
			Limit{Route: route, Level: LevelIP, Algorithm: "fixed_window", Limit: 1000, Window: time.Second},
			Limit{Route: route, Level: LevelBuyer, Algorithm: "token_bucket", Limit: 5, Window: time.Second, Burst: 10},
			Limit{Route: route, Level: LevelSale, Algorithm: "sliding_counter", Limit: 100_000, Window: time.Second})
	}
	return limits
}
