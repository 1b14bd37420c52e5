package app

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/seckill-go/seckill/internal/gauges"
	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/services/order/internal/admin"
	"github.com/seckill-go/seckill/services/order/internal/observe/funnel"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// watchServers publishes the metrics that are asked of the three servers.
func (s *Service) watchServers() {
	metrics.WatchRedis(s.redis.Skipped)
	gauges.Watch(prometheus.DefaultRegisterer, metrics.ServerUp, "redis", s.readRedis)
	gauges.Watch(prometheus.DefaultRegisterer, metrics.ServerUp, "mysql", s.readMySQL)
	gauges.Watch(prometheus.DefaultRegisterer, metrics.ServerUp, "rabbitmq", s.readRabbitMQ)
}

func (s *Service) readRedis(ctx context.Context, _ gauges.Set) error {
	return s.redis.Do(ctx, "PING").Err()
}

func (s *Service) readMySQL(ctx context.Context, set gauges.Set) error {
	events, timers, err := s.outbox.Ages(ctx)
	if err != nil {
		return err
	}
	set(metrics.OutboxAge, events.Seconds(), "events")
	set(metrics.OutboxAge, timers.Seconds(), "timers")
	sales, err := s.ledger.Sales(ctx)
	if err != nil {
		return err
	}
	var sold int64
	for _, each := range sales {
		units := funnel.StockOf(each)
		if sold += units.Sold; units.Held > 0 || each.State(s.ledger.Now()) != sale.StateEnded {
			set(metrics.Units, float64(units.Available), each.ID, "available")
			set(metrics.Units, float64(units.Held), each.ID, "held")
			set(metrics.Units, float64(units.Sold), each.ID, "sold")
		}
	}
	set(metrics.UnitsSold, float64(sold))
	return nil
}

func (s *Service) readRabbitMQ(ctx context.Context, set gauges.Set) error {
	for _, queue := range admin.Queues {
		names := map[gauges.Gauge]string{metrics.Queued: queue, metrics.DeadLetters: mq.ParkingOf(queue)}
		for gauge, name := range names {
			depth, err := s.broker.Depth(ctx, name)
			if err != nil {
				return err
			}
			set(gauge, float64(depth), queue)
		}
	}
	return nil
}
