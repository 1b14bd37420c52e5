package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/internal/settings"
	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/migrations"
	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/pkg/redisconn"
	"github.com/seckill-go/seckill/services/order/internal/announce"
	"github.com/seckill-go/seckill/services/order/internal/api"
	"github.com/seckill-go/seckill/services/order/internal/expiry"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/identity"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/observe/funnel"
)

type serveCommand struct{ serveSettings }

func (c serveCommand) Run(ctx context.Context) error {
	s, err := openService(ctx, c.serveSettings, program.NewLog(slog.LevelInfo))
	if err != nil {
		return err
	}
	defer s.close()
	public, admin, err := c.listen()
	if err != nil {
		return err
	}
	return s.serve(ctx, public, admin)
}

// service is one instance.
type service struct {
	api.Config
	redis *redisconn.Client
	// demo, if set, adds to what the two listeners serve.
	demo func(public, admin http.Handler) (http.Handler, http.Handler)
}

// openService checks the settings and the schema. Of the three servers it needs only MySQL.
func openService(ctx context.Context, given serveSettings, log *slog.Logger) (s *service, err error) {
	if err := given.check(); err != nil {
		return nil, err
	}
	s = &service{Config: api.Config{Namespace: given.Namespace, AdminToken: given.AdminToken, Log: log}}
	if s.Proxies.Trusted, err = ratelimit.ParseNetworks(trimmed(given.TrustedProxies)...); err != nil {
		return nil, program.Setting("TRUSTED_PROXIES", fmt.Errorf("must be CIDRs such as 10.0.0.0/8: %w", err))
	}
	if s.CORSOrigins, err = given.origins(); err != nil {
		return nil, err
	}
	if s.Provider, err = settings.Webhooks("PAYMENT_SECRET", given.PaymentSecret); err != nil {
		return nil, err
	}
	if s.Buyers, err = given.buyers(ctx, log); err != nil {
		return nil, err
	}
	// Neither of these clients has connected yet, so a failure here leaks nothing.
	if s.redis, err = given.redis(log); err != nil {
		return nil, err
	}
	if s.Broker, err = given.Broker(log); err != nil {
		return nil, err
	}
	db, err := given.Open(ctx, migrations.Order)
	if err != nil {
		return nil, err
	}
	s.Ledger = ledger.New(db)
	s.Redis, s.Flow = s.redis, flow.New(s.Ledger, s.redis, given.Namespace)
	s.watchServers()

	ctx, cancel := context.WithTimeout(ctx, ledger.Timeout)
	defer cancel()
	if err := s.Ledger.Beat(ctx); err != nil { // sets the clock before the first request
		s.close()
		return nil, err
	}
	return s, nil
}

func (s serveSettings) buyers(ctx context.Context, log *slog.Logger) (*identity.Buyers, error) {
	if s.JWKSURL != "" {
		if err := program.HTTPURL("JWKS_URL", s.JWKSURL); err != nil {
			return nil, err
		}
		buyers, err := identity.WithJWKS(ctx, s.JWKSURL, s.audience(), log)
		return buyers, program.Setting("JWKS_URL", err)
	}
	buyers, err := identity.WithSecret(s.JWTSecret, s.audience())
	return buyers, program.Setting("JWT_SECRET", err)
}

// serve runs until ctx ends, and then until the requests under way are answered.
func (s *service) serve(ctx context.Context, public, admin net.Listener) error {
	// The live heap is small and each request leaves garbage, so the collector would
	// run dozens of times a second. This is never touched, so it is not resident,
	// and unlike a higher GOGC it does not multiply the cost of many connections.
	ballast := make([]byte, 80<<20)
	defer runtime.KeepAlive(ballast)

	handlers, err := api.New(s.Config)
	if err != nil {
		return err
	}
	publicHandler, adminHandler := handlers.Public(), handlers.Admin()
	if s.demo != nil {
		publicHandler, adminHandler = s.demo(publicHandler, adminHandler)
	}
	var background sync.WaitGroup
	defer background.Wait()
	group, ctx := errgroup.WithContext(ctx)
	background.Go(func() { expiry.New(s.Ledger, s.Broker, s.Log).Run(ctx) })
	background.Go(func() { announce.Run(ctx, s.Ledger, s.Broker, s.Log) })
	background.Go(func() { program.Repeat(ctx, s.Log, "live funnel", funnel.Interval, s.Flow.Funnel.Flush) })
	group.Go(func() error { return web.Serve(ctx, public, publicHandler, s.Log) })
	group.Go(func() error { return web.Serve(ctx, admin, adminHandler, s.Log) })
	s.Log.Info("serving", "listen", public.Addr().String(), "admin_listen", admin.Addr().String(), "version", program.Version())
	defer s.Log.Info("stopping")
	return group.Wait()
}

// close finishes the batches under way, and then disconnects.
func (s *service) close() {
	s.Flow.Close()
	_ = s.Flow.Funnel.Flush(context.Background()) // the last second's counts, if Redis is there
	s.Broker.Close()
	if err := errors.Join(s.Ledger.Close(), s.redis.Close()); err != nil {
		s.Log.Warn("disconnecting failed", "error", err)
	}
}
