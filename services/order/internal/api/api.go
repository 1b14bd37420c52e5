// Package api is the order service's HTTP: the public API and the admin API.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/redis/go-redis/v9"
	"github.com/rs/cors"
	"golang.org/x/time/rate"

	"github.com/seckill-go/seckill/pkg/cache"
	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/identity"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	// answerWithin leaves time to send a 503 within 5 s.
	answerWithin = 4500 * time.Millisecond
	// AuditWithin is the longest that any request may take.
	AuditWithin = 2 * time.Minute
)

// Config is what the API is made of.
type Config struct {
	Flow      *flow.Flow
	Ledger    *ledger.Ledger
	Redis     redis.UniversalClient
	Namespace string

	Buyers      *identity.Buyers
	Provider    *identity.Provider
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
	failureLog        rate.Sometimes
}

// New returns an API.
func New(config Config) (*API, error) {
	a := &API{Config: config, failureLog: rate.Sometimes{Interval: time.Second}}
	a.oneSale = cache.New(config.Redis, config.Namespace+":sale", a.loadSale, pageCache(config.Flow.Known))
	a.allSales = cache.New(config.Redis, config.Namespace+":sales", a.loadSales, pageCache(nil))
	var err error
	a.strays, err = ratelimit.New(nil, ratelimit.Options{}).Limiter("strays",
		ratelimit.Rule{Name: "ip", Algorithm: ratelimit.TokenBucket, Limit: 100, Window: time.Second})
	return a, err
}

// handler writes a successful answer, or returns the error to answer with.
type handler func(ctx context.Context, w http.ResponseWriter, r *http.Request) error

type route struct {
	pattern string
	handle  handler
}

// Public is the API of buyers and the payment provider.
func (a *API) Public() http.Handler {
	mux := a.newMux(a.limitStrays, []route{
		{"GET /v1/sales", a.listPublicSales},
		{"GET /v1/sales/{sale}", a.showPublicSale},
		{"POST /v1/sales/{sale}/orders", a.buy},
		{"GET /v1/sales/{sale}/orders", a.listOwnOrders},
		{"GET /v1/orders/{id}", a.onOwnOrder(a.Flow.Order)},
		{"POST /v1/orders/{id}/cancel", a.onOwnOrder(a.Flow.Cancel)},
		{"POST /v1/payments", a.pay},
	})
	if len(a.CORSOrigins) == 0 { // to the library, no origins means all
		return mux
	}
	return cors.New(cors.Options{
		AllowedOrigins: a.CORSOrigins,
		AllowedHeaders: []string{"Authorization", "Content-Type", "Idempotency-Key", "If-None-Match"},
		ExposedHeaders: []string{"ETag", "Retry-After", "X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset"},
		MaxAge:         7200, // spares the crowd a preflight at the opening
	}).Handler(mux)
}

// Admin is the API of operators.
func (a *API) Admin() http.Handler {
	mux := a.newMux(a.requireAdmin, []route{
		{"POST /admin/v1/sales", a.createSale},
		{"GET /admin/v1/sales", a.listSales},
		{"GET /admin/v1/sales/{sale}", a.showSale},
		{"PATCH /admin/v1/sales/{sale}", a.editSale},
		{"POST /admin/v1/sales/{sale}/restock", a.restock},
		{"POST /admin/v1/sales/{sale}/extend", a.extend},
		{"GET /admin/v1/sales/{sale}/orders", a.listOrders},
		{"GET /admin/v1/sales/{sale}/audit", a.audit},
		{"GET /admin/v1/orders/{id}", a.showOrder},
		{"POST /admin/v1/orders/{id}/cancel", a.cancelOrder},
		{"GET /admin/v1/refunds", a.listRefunds},
		{"POST /admin/v1/refunds/{payment}/done", a.markRefunded},
		{"GET /debug/pprof/{profile...}", profile},
	})
	mux.Handle("GET /metrics", promhttp.Handler())
	return mux
}

// newMux serves routes behind guard, and what every listener answers.
func (a *API) newMux(guard func(handler) handler, routes []route) *http.ServeMux {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for _, route := range routes {
		mux.Handle(route.pattern, a.serve(route.pattern, guard(route.handle)))
		method, path, _ := strings.Cut(route.pattern, " ")
		methods[path] = append(methods[path], method)
	}
	for path, allowed := range methods {
		mux.Handle(path, a.serve("other", func(_ context.Context, w http.ResponseWriter, _ *http.Request) error {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			return sale.Refuse(sale.MethodNotAllowed, "This path takes %s.", strings.Join(allowed, " or "))
		}))
	}
	mux.Handle("/", a.serve("other", func(context.Context, http.ResponseWriter, *http.Request) error {
		return sale.Refuse(sale.RouteNotFound, "This listener has no such path. /v1 and /admin/v1 are on different ports.")
	}))

	type health struct {
		Status string `json:"status"`
	}
	mux.Handle("GET /healthz", a.serve("GET /healthz", func(_ context.Context, w http.ResponseWriter, _ *http.Request) error {
		return writeJSON(w, http.StatusOK, health{"alive"})
	}))
	mux.Handle("GET /readyz", a.serve("GET /readyz", func(ctx context.Context, w http.ResponseWriter, _ *http.Request) error {
		if err := a.Ledger.Ping(ctx); err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, health{"ready"})
	}))
	return mux
}

// serve gives a handler its deadline, its error's answer and its metrics.
func (a *API) serve(name string, handle handler) http.Handler {
	succeeded, latency := metrics.Answers.WithLabelValues(name, "ok"), metrics.Latency.WithLabelValues(name)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		ctx, cancel := context.WithDeadline(r.Context(), began.Add(answerWithin))
		defer cancel()
		if err := handle(ctx, w, r); err == nil {
			succeeded.Inc()
		} else {
			metrics.Answers.WithLabelValues(name, string(a.writeProblem(w, r, err))).Inc()
		}
		latency.Observe(time.Since(began).Seconds())
	})
}

func profile(_ context.Context, w http.ResponseWriter, r *http.Request) error {
	switch r.PathValue("profile") {
	case "profile":
		pprof.Profile(w, r)
	case "trace":
		pprof.Trace(w, r)
	default:
		pprof.Index(w, r)
	}
	return nil
}
