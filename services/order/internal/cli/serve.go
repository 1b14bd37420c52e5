package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"golang.org/x/sync/errgroup"

	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/pkg/redisconn"
	"github.com/seckill-go/seckill/services/order/internal/api"
	"github.com/seckill-go/seckill/services/order/internal/expiry"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/identity"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/metrics"
)

// drainTimeout lets every request under way get its answer, which takes under 5 s.
const drainTimeout = 6 * time.Second

type serveCommand struct{ serveSettings }

func (c serveCommand) Run(ctx context.Context) error {
	s, err := openService(ctx, c.serveSettings, slog.New(slog.NewJSONHandler(os.Stderr, nil)))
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
	redis  *redisconn.Client
	broker *mq.Client
}

// openService checks the settings and the schema. Of the three servers it needs only MySQL.
func openService(ctx context.Context, settings serveSettings, log *slog.Logger) (s *service, err error) {
	if err := settings.check(); err != nil {
		return nil, err
	}
	s = &service{Config: api.Config{Namespace: settings.Namespace, AdminToken: settings.AdminToken, Log: log}}
	if s.Proxies.Trusted, err = ratelimit.ParseNetworks(trimmed(settings.TrustedProxies)...); err != nil {
		return nil, setting("TRUSTED_PROXIES", fmt.Errorf("must be CIDRs such as 10.0.0.0/8: %w", err))
	}
	if s.CORSOrigins, err = settings.origins(); err != nil {
		return nil, err
	}
	if s.Provider, err = identity.NewProvider(settings.PaymentSecret); err != nil {
		return nil, setting("PAYMENT_SECRET", err)
	}
	if s.Buyers, err = settings.buyers(ctx, log); err != nil {
		return nil, err
	}
	// None of the three clients has connected yet, so a failure here leaks nothing.
	logging.Disable() // go-redis would print each failure; the breaker logs the change
	if s.redis, err = redisconn.Open(settings.RedisURL, log); err != nil {
		return nil, setting("REDIS_URL", err)
	}
	if s.broker, err = mq.New(settings.AMQPURL, settings.Namespace, log); err != nil {
		return nil, setting("AMQP_URL", err)
	}
	if s.Ledger, err = settings.openLedger(); err != nil {
		return nil, err
	}
	s.Redis, s.Flow = s.redis, flow.New(s.Ledger, s.redis, settings.Namespace)
	metrics.WatchRedis(s.redis.Skipped)

	ctx, cancel := context.WithTimeout(ctx, ledger.Timeout)
	defer cancel()
	if err = s.Ledger.CheckSchema(ctx); err == nil {
		err = s.Ledger.Beat(ctx) // sets the clock before the first request
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s serveSettings) buyers(ctx context.Context, log *slog.Logger) (*identity.Buyers, error) {
	if s.JWKSURL != "" {
		buyers, err := identity.WithJWKS(ctx, s.JWKSURL, s.audience(), log)
		return buyers, setting("JWKS_URL", err)
	}
	buyers, err := identity.WithSecret(s.JWTSecret, s.audience())
	return buyers, setting("JWT_SECRET", err)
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
	var background sync.WaitGroup
	defer background.Wait()
	group, ctx := errgroup.WithContext(ctx)
	background.Go(func() { expiry.New(s.Ledger, s.Flow, s.broker, s.Log).Run(ctx) })
	group.Go(func() error { return s.serveHTTP(ctx, public, handlers.Public(), 15*time.Second) })
	group.Go(func() error { return s.serveHTTP(ctx, admin, handlers.Admin(), api.AuditWithin+15*time.Second) })
	s.Log.Info("serving", "listen", public.Addr().String(), "admin_listen", admin.Addr().String(), "version", version())
	defer s.Log.Info("stopping")
	return group.Wait()
}

func (s *service) serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler, writeTimeout time.Duration) error {
	server := &http.Server{
		Handler:        handler,
		ReadTimeout:    10 * time.Second, // headers included
		WriteTimeout:   writeTimeout,
		IdleTimeout:    2 * time.Minute, // longer than proxies keep theirs, so that they close first
		MaxHeaderBytes: 32 << 10,
		ErrorLog:       slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

// close finishes the batches under way, and then disconnects.
func (s *service) close() {
	s.Flow.Close()
	s.broker.Close()
	if err := errors.Join(s.Ledger.Close(), s.redis.Close()); err != nil {
		s.Log.Warn("disconnecting failed", "error", err)
	}
}
