// Package api is the order service's HTTP. The public routes call the flow, and the operators' call admin.
package api

import (
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/cors"
	"golang.org/x/sync/singleflight"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/openapi"
	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/services/order/internal/admin"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/identity"
	"github.com/seckill-go/seckill/services/order/internal/ui/console"
	"github.com/seckill-go/seckill/services/order/internal/ui/pages"
)

// Config is what the API is made of.
type Config struct {
	Flow  *flow.Flow
	Admin *admin.Admin

	Buyers      *identity.Buyers
	Provider    identity.Provider
	AdminToken  string
	Proxies     ratelimit.Proxies
	CORSOrigins []string
	Metrics     prometheus.Registerer
	Log         *slog.Logger
}

// API serves both listeners.
type API struct {
	Config
	router           *web.Router
	strays           *ratelimit.Limiter
	encodings        singleflight.Group
	untrustedWarning sync.Once
}

// spec is served as text, so that a browser shows it.
var spec = pages.File("openapi.txt", openapi.YAML)

// New returns an API.
func New(config Config) (a *API, err error) {
	a = &API{Config: config, router: web.NewRouter(config.Metrics, "seckill", config.Flow.Ready, config.Log)}
	a.router.Refuse = writeRefusal
	// An instance cannot answer more than 1,000 addresses that are all past this limit.
	a.strays, err = ratelimit.New(nil, ratelimit.Options{MaxKeys: 1000}).Limiter("strays",
		ratelimit.Rule{Name: "ip", Algorithm: ratelimit.TokenBucket, Limit: 100, Window: time.Second})
	return a, err
}

// PublicHandler is the API of buyers and the payment provider.
func (a *API) PublicHandler() http.Handler {
	mux := a.router.Mux(a.limitStrays, web.Routes{
		"GET /v1/sales":                a.listPublicSales,
		"GET /v1/sales/{sale}":         a.showPublicSale,
		"POST /v1/sales/{sale}/orders": a.buy,
		"GET /v1/sales/{sale}/orders":  a.listOwnOrders,
		"GET /v1/orders/{id}":          a.onOwnOrder(a.Flow.Order),
		"POST /v1/orders/{id}/cancel":  a.onOwnOrder(a.Flow.Cancel),
		"POST /v1/payments":            a.pay,
	})
	mux.Handle("GET /openapi.yaml", spec)
	if len(a.CORSOrigins) == 0 { // to the library, no origins means all
		return mux
	}
	return cors.New(cors.Options{
		AllowedOrigins: a.CORSOrigins,
		AllowedHeaders: []string{"Authorization", "Content-Type", "Idempotency-Key", "If-None-Match"},
		ExposedHeaders: []string{
			"Age", "Date", "ETag", "Retry-After", "X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset",
		},
		MaxAge: 7200, // spares the crowd a preflight at the opening
	}).Handler(mux)
}

// AdminHandler is the API of operators.
func (a *API) AdminHandler() http.Handler {
	mux := a.router.Mux(web.RequireAdmin(a.AdminToken), web.Routes{
		"POST /admin/v1/sales":                      a.createSale,
		"GET /admin/v1/sales":                       a.listSales,
		"GET /admin/v1/sales/{sale}":                a.showSale,
		"PATCH /admin/v1/sales/{sale}":              a.editSale,
		"POST /admin/v1/sales/{sale}/restock":       a.restock,
		"POST /admin/v1/sales/{sale}/extend":        a.extend,
		"GET /admin/v1/sales/{sale}/orders":         a.listOrders,
		"GET /admin/v1/sales/{sale}/audit":          slow(a.audit),
		"GET /admin/v1/sales/{sale}/live":           a.live,
		"GET /admin/v1/orders/{id}":                 onOrder(a.Admin.Order),
		"POST /admin/v1/orders/{id}/cancel":         onOrder(a.Admin.CancelOrder),
		"GET /admin/v1/refunds":                     a.listRefunds,
		"POST /admin/v1/refunds/{payment}/done":     a.markRefunded,
		"GET /admin/v1/servers":                     a.servers,
		"GET /admin/v1/changes":                     a.listChanges,
		"GET /admin/v1/dead-letters":                a.listDeadLetters,
		"POST /admin/v1/dead-letters/replay":        slow(a.replayDeadLetters),
		"POST /admin/v1/dead-letters/discard":       slow(a.discardDeadLetters),
		"POST /admin/v1/sales/{sale}/events/replay": slow(a.replayEvents),
		web.ProfileRoute:                            web.Profile,
	})
	mux.Handle("GET /metrics", promhttp.Handler())
	mux.Handle("GET /openapi.yaml", spec)
	console.Mount(mux, false)
	return mux
}

// slow is for a request that reads all of a sale or a queue.
func slow(handle web.Handler) web.Handler { return web.WithTimeout(2*time.Minute, handle) }
