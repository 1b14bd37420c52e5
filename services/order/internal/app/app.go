// Package app puts one instance of the order service together.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/internal/settings"
	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/migrations"
	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/pkg/redisconn"
	"github.com/seckill-go/seckill/services/order/internal/admin"
	"github.com/seckill-go/seckill/services/order/internal/api"
	"github.com/seckill-go/seckill/services/order/internal/expiry"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/observe/funnel"
	"github.com/seckill-go/seckill/services/order/internal/outbox"
)

// Service is one instance.
type Service struct {
	// Public and Admin are what the two listeners serve. The demo adds to them.
	Public, Admin http.Handler

	redis  *redisconn.Client
	broker *mq.Client
	ledger *ledger.Ledger
	outbox outbox.Outbox
	flow   *flow.Flow
	log    *slog.Logger
}

// Open checks the settings and the schema. Of the three servers it needs only MySQL.
func Open(ctx context.Context, given Settings, log *slog.Logger) (*Service, error) {
	config, err := apiConfig(ctx, given, log)
	if err != nil {
		return nil, err
	}
	s := &Service{log: log}
	// Neither of these clients has connected yet, so a failure here leaks nothing.
	if s.redis, err = given.Redis(log); err != nil {
		return nil, err
	}
	if s.broker, err = given.Broker(log); err != nil {
		return nil, err
	}
	db, err := given.Open(ctx, migrations.Order)
	if err != nil {
		return nil, err
	}
	s.ledger = ledger.New(db)
	s.outbox = outbox.Outbox{Ledger: s.ledger, Broker: s.broker}
	s.flow = flow.New(s.ledger, s.redis, given.Namespace)
	config.Flow = s.flow
	config.Admin = admin.New(s.outbox, s.flow.Funnel, s.redis)
	s.watchServers()

	ctx, cancel := context.WithTimeout(ctx, database.Timeout)
	defer cancel()
	handlers, err := api.New(config)
	if err == nil {
		err = s.ledger.Beat(ctx) // sets the clock before the first request
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.Public, s.Admin = handlers.PublicHandler(), handlers.AdminHandler()
	return s, nil
}

// apiConfig is what the API takes from the settings.
func apiConfig(ctx context.Context, given Settings, log *slog.Logger) (config api.Config, err error) {
	if err := given.check(); err != nil {
		return config, err
	}
	config = api.Config{AdminToken: given.AdminToken, Metrics: prometheus.DefaultRegisterer, Log: log}
	if config.Proxies.Trusted, err = ratelimit.ParseNetworks(trimmed(given.TrustedProxies)...); err != nil {
		return config, program.Setting("TRUSTED_PROXIES", fmt.Errorf("must be CIDRs such as 10.0.0.0/8: %w", err))
	}
	if config.CORSOrigins, err = given.origins(); err != nil {
		return config, err
	}
	if config.Provider, err = settings.Webhooks("PAYMENT_SECRET", given.PaymentSecret); err != nil {
		return config, err
	}
	config.Buyers, err = given.buyers(ctx, log)
	return config, err
}

// Serve runs until ctx ends, and then until the requests under way are answered.
func (s *Service) Serve(ctx context.Context, public, admin net.Listener) error {
	var background sync.WaitGroup
	defer background.Wait()
	group, ctx := errgroup.WithContext(ctx)
	background.Go(func() { program.Repeat(ctx, s.log, "heartbeat", ledger.BeatInterval, s.ledger.Beat) })
	background.Go(func() { s.outbox.RelayTimers(ctx, s.log) })
	background.Go(func() { s.outbox.RelayEvents(ctx, s.log) })
	background.Go(func() { expiry.Run(ctx, s.outbox, s.log) })
	background.Go(func() { program.Repeat(ctx, s.log, "live funnel", funnel.Interval, s.flow.Funnel.Flush) })
	group.Go(func() error { return web.Serve(ctx, public, s.Public, s.log) })
	group.Go(func() error { return web.Serve(ctx, admin, s.Admin, s.log) })
	s.log.Info("serving",
		"listen", public.Addr().String(), "admin_listen", admin.Addr().String(), "version", program.Version())
	defer s.log.Info("stopping")
	return group.Wait()
}

// Close finishes the batches under way, and then disconnects.
func (s *Service) Close() {
	s.flow.Close()
	_ = s.flow.Funnel.Flush(context.Background()) // the last second's counts, if Redis is there
	s.broker.Close()
	if err := errors.Join(s.ledger.Close(), s.redis.Close()); err != nil {
		s.log.Warn("disconnecting failed", "error", err)
	}
}
