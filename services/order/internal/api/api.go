// Package api is the order service's HTTP: the public API and the admin API.
package api

import (
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/redis/go-redis/v9"
	"github.com/rs/cors"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/cache"
	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/identity"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/ui/console"
)

// Config is what the API is made of.
type Config struct {
	Flow      *flow.Flow
	Ledger    *ledger.Ledger
	Redis     redis.UniversalClient
	Broker    *mq.Client
	Namespace string

	Buyers      *identity.Buyers
	Provider    identity.Provider
	AdminToken  string
	Proxies     ratelimit.Proxies
	CORSOrigins []string
	Log         *slog.Logger
}

// API serves both listeners.
type API struct {
	Config
	oneSale, allSales *cache.Cache[page]
	strays            *ratelimit.Limiter
	untrustedWarning  sync.Once
	router            *web.Router
}

// New returns an API.
func New(config Config) (*API, error) {
	a := &API{Config: config, router: web.NewRouter(prometheus.DefaultRegisterer, "seckill", config.Ledger.Ping, config.Log)}
	a.router.Refuse = writeRefusal
	a.oneSale = cache.New(config.Redis, config.Namespace+":sale", a.loadSale, pageCache(config.Flow.Known))
	a.allSales = cache.New(config.Redis, config.Namespace+":sales", a.loadSales, pageCache(nil))
	var err error
	// An instance cannot answer more than 1,000 addresses that are all past this limit.
	a.strays, err = ratelimit.New(nil, ratelimit.Options{MaxKeys: 1000}).Limiter("strays",
		ratelimit.Rule{Name: "ip", Algorithm: ratelimit.TokenBucket, Limit: 100, Window: time.Second})
	return a, err
}

// Public is the API of buyers and the payment provider.
func (a *API) Public() http.Handler {
	mux := a.router.Mux(a.limitStrays, web.Routes{
		"GET /v1/sales":                a.listPublicSales,
		"GET /v1/sales/{sale}":         a.showPublicSale,
		"POST /v1/sales/{sale}/orders": a.buy,
		"GET /v1/sales/{sale}/orders":  a.listOwnOrders,
		"GET /v1/orders/{id}":          a.onOwnOrder(a.Flow.Order),
		"POST /v1/orders/{id}/cancel":  a.onOwnOrder(a.Flow.Cancel),
		"POST /v1/payments":            a.pay,
	})
	mux.Handle(specRoute, spec)
	if len(a.CORSOrigins) == 0 { // to the library, no origins means all
		return mux
	}
	return cors.New(cors.Options{
		AllowedOrigins: a.CORSOrigins,
		AllowedHeaders: []string{"Authorization", "Content-Type", "Idempotency-Key", "If-None-Match"},
		ExposedHeaders: []string{"Age", "Date", "ETag", "Retry-After", "X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset"},
		MaxAge:         7200, // spares the crowd a preflight at the opening
	}).Handler(mux)
}

// Admin is the API of operators.
func (a *API) Admin() http.Handler {
	mux := a.router.Mux(web.RequireAdmin(a.AdminToken), web.Routes{
		"POST /admin/v1/sales":                      a.createSale,
		"GET /admin/v1/sales":                       a.listSales,
		"GET /admin/v1/sales/{sale}":                a.showSale,
		"PATCH /admin/v1/sales/{sale}":              a.editSale,
		"POST /admin/v1/sales/{sale}/restock":       a.restock,
		"POST /admin/v1/sales/{sale}/extend":        a.extend,
		"GET /admin/v1/sales/{sale}/orders":         a.listOrders,
		"GET /admin/v1/sales/{sale}/audit":          a.audit,
		"GET /admin/v1/sales/{sale}/live":           a.live,
		"GET /admin/v1/orders/{id}":                 a.showOrder,
		"POST /admin/v1/orders/{id}/cancel":         a.cancelOrder,
		"GET /admin/v1/refunds":                     a.listRefunds,
		"POST /admin/v1/refunds/{payment}/done":     a.markRefunded,
		"GET /admin/v1/servers":                     a.servers,
		"GET /admin/v1/changes":                     a.listChanges,
		"GET /admin/v1/dead-letters":                a.listDeadLetters,
		"POST /admin/v1/dead-letters/replay":        a.replayDeadLetters,
		"POST /admin/v1/dead-letters/discard":       a.discardDeadLetters,
		"POST /admin/v1/sales/{sale}/events/replay": a.replayEvents,
		web.ProfileRoute:                            web.Profile,
	})
	mux.Handle("GET /metrics", promhttp.Handler())
	mux.Handle(specRoute, spec)
	console.Mount(mux, false)
	return mux
}
