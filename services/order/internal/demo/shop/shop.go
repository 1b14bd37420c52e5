// Package shop is the demo's storefront, with stand-ins for what a real shop
// brings: a login and a payment provider. They sign in anyone and pay for
// anything, so only `seckill demo` serves them. The front end is in assets/.
package shop

import (
	"context"
	"embed"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/ui/pages"
)

//go:embed index.html assets
var files embed.FS

// Config is the deployment that the shop sells from.
type Config struct {
	URL, AdminURL             string
	AdminToken, PaymentSecret string
	// Mint signs a buyer's token.
	Mint func(buyer string) (string, error)
	Log  *slog.Logger
}

// Shop is the storefront and its stand-ins.
type Shop struct {
	Config
	transport *http.Transport
	public    client.Public
	router    *web.Router
	stocked   atomic.Bool
	crowds    chan client.Sale
}

// New returns a Shop. It calls nothing yet.
func New(config Config) *Shop {
	// This transport takes no proxy from the environment.
	s := &Shop{
		Config:    config,
		transport: &http.Transport{MaxConnsPerHost: 256, MaxIdleConnsPerHost: 256}, crowds: make(chan client.Sale),
	}
	s.public = client.NewPublic(s.URL, once(s.transport))
	s.router = web.NewRouter(prometheus.NewRegistry(), "shop", s.ready, s.Log)
	return s
}

// once is for a client that leaves retries to its caller.
func once(transport http.RoundTripper) client.Options {
	return client.Options{HTTPClient: &http.Client{Transport: transport}, RetryFor: -1}
}

func (s *Shop) ready(ctx context.Context) error {
	if !s.stocked.Load() {
		return web.Unavailable("The shop is waiting for the admin API, to create the sample sales.")
	}
	_, err := s.public.Sales(ctx)
	return err
}

// Handler serves the storefront, and passes the public API's paths to api, so that both have one origin.
func (s *Shop) Handler(api http.Handler) http.Handler {
	mux := s.router.Mux(passRefusals, web.Routes{
		"POST /demo/login": s.login,
		"POST /demo/pay":   s.pay,
		crowdRoute:         s.sendCrowd,
	})
	pages.Mount(mux, files, true)
	mux.Handle("/v1/", api)
	mux.Handle("/openapi.yaml", api)
	return mux
}

// Proxy is the public API, for a shop that runs apart from it.
func (s *Shop) Proxy() http.Handler {
	target, _ := url.Parse(s.URL) // its setting was checked
	return &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(target); r.SetXForwarded() },
		Transport: s.transport,
		ErrorLog:  slog.NewLogLogger(s.Log.Handler(), slog.LevelDebug), // /readyz tells of an outage
	}
}

// passRefusals answers with what the public API told a stand-in.
func passRefusals(next web.Handler) web.Handler {
	return func(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
		err := next(ctx, w, r)
		if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Code != "" {
			return &web.Problem{Status: refusal.Status, Code: refusal.Code, Detail: refusal.Detail}
		}
		return err
	}
}
