// Package dispatch is the second service: a paid order becomes one shipment
// (intake.go), which is posted to the warehouse at least once (courier.go).
//
// It shares nothing with the order service but events, and any number of instances may run.
package dispatch

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/internal/events"
	"github.com/seckill-go/seckill/internal/lease"
	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/internal/settings"
	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/migrations"
	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/pkg/mq"
)

// Settings are the service's.
type Settings struct {
	settings.Service
	WebhookURL    string `name:"dispatch-webhook-url" secret:"" placeholder:"URL" help:"The warehouse that is told of each shipment."`
	WebhookSecret string `name:"dispatch-webhook-secret" secret:"" placeholder:"whsec_..." help:"Standard Webhooks secret that signs those; several during a rotation."`
}

// Address is the setting of where it listens.
type Address struct {
	DispatchListen string `default:"127.0.0.1:8082" help:"Address of dispatch's API and /metrics."`
}

// Listener listens there.
func (a Address) Listener() (net.Listener, error) {
	return program.Listen("DISPATCH_LISTEN", a.DispatchListen)
}

// Service is one instance.
type Service struct {
	db         *database.DB
	broker     *mq.Client
	warehouse  *warehouse // nil if there is none
	adminToken string
	log        *slog.Logger

	intakes  *batch.Batcher[struct{}, intake, struct{}]
	outcomes *batch.Batcher[struct{}, outcome, struct{}]
	stored   lease.Notifier

	outageLog, failureLog rate.Sometimes
}

// Open checks the settings and the schema. It does not need RabbitMQ to be up.
func Open(ctx context.Context, given Settings, log *slog.Logger) (_ *Service, err error) {
	if err := given.Check(); err != nil {
		return nil, err
	}
	s := &Service{adminToken: given.AdminToken, log: log}
	s.outageLog.Interval, s.failureLog.Interval = 10*time.Second, 10*time.Second
	if s.warehouse, err = newWarehouse(given.WebhookURL, given.WebhookSecret); err != nil {
		return nil, err
	}
	if s.broker, err = given.Broker(log); err != nil {
		return nil, err
	}
	if s.db, err = given.Open(ctx, migrations.Dispatch); err != nil {
		return nil, err
	}
	s.intakes = batch.New(inOneTransaction(s.db, storeIntakes), batch.Options[intake]{})
	s.outcomes = batch.New(inOneTransaction(s.db, storeOutcomes), batch.Options[outcome]{})
	return s, nil
}

// Serve works until ctx ends.
func (s *Service) Serve(ctx context.Context, listener net.Listener) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	background.Go(func() { s.broker.Consume(ctx, events.Dispatch.Queue, s.receive) })
	if s.warehouse != nil {
		background.Go(func() { s.runCouriers(ctx) })
	}
	s.log.Info("serving", "listen", listener.Addr().String(),
		"warehouse", s.warehouse != nil, "version", program.Version())
	defer s.log.Info("stopping")
	return web.Serve(ctx, listener, s.api(), s.log)
}

// Close finishes the batches under way, and then disconnects.
func (s *Service) Close() {
	s.intakes.Close()
	s.outcomes.Close()
	s.broker.Close()
	if err := s.db.Close(); err != nil {
		s.log.Warn("disconnecting failed", "error", err)
	}
}

// inOneTransaction makes a batch handler of a function that writes statements.
func inOneTransaction[In any](db *database.DB, write func(*database.Trip, []In)) batch.Handler[struct{}, In, struct{}] {
	return func(_ struct{}, calls []*batch.Call[In, struct{}]) error {
		ctx, cancel := context.WithTimeout(context.Background(), database.Timeout)
		defer cancel()
		database.CommitBatch(calls, func(calls []*batch.Call[In, struct{}]) error {
			all := make([]In, len(calls))
			for i, call := range calls {
				all[i] = call.In
			}
			var t database.Trip
			write(&t, all)
			return db.Commit(ctx, &t)
		})
		return nil
	}
}
