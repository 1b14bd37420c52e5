package dispatch

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/seckill-go/seckill/internal/gauges"
)

var (
	// registry is dispatch's own, because the demo runs both services in one process.
	registry = newRegistry()

	batchEvents = promauto.With(registry).NewHistogram(prometheus.HistogramOpts{
		Name: "seckill_dispatch_batch_events", Help: "Events in each transaction, repeats included.",
		Buckets: prometheus.ExponentialBuckets(1, 2, 9),
	})
	deliveries = promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "seckill_dispatch_deliveries_total",
		Help: "Posts to the warehouse: delivered, failed, or failed and parked.",
	}, []string{"result"})

	serverUp     = gauges.New("seckill_dispatch_server_up", "1 if this instance can reach the server.", "server")
	unitsShipped = gauges.New("seckill_dispatch_units_shipped",
		"Units in all shipments ever, to compare with seckill_units_sold.")
	deliveryAge = gauges.New("seckill_dispatch_delivery_age_seconds",
		"Age of the oldest shipment that waits for the warehouse. Absent if there is no warehouse.")
)

func newRegistry() *prometheus.Registry {
	r := prometheus.NewRegistry()
	r.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return r
}

func (s *Service) readMySQL(ctx context.Context, set gauges.Set) error {
	var units, age float64
	if err := s.db.QueryRowContext(ctx, `SELECT COALESCE(SUM(quantity), 0) FROM shipments FORCE INDEX (by_delivery)`).
		Scan(&units); err != nil {
		return err
	}
	set(unitsShipped, units)
	if s.warehouse == nil {
		return nil
	}
	if err := s.db.QueryRowContext(ctx, `SELECT COALESCE(TIMESTAMPDIFF(SECOND, MIN(created_at), NOW(6)), 0)
		FROM shipments WHERE deliver_at IS NOT NULL`).Scan(&age); err != nil {
		return err
	}
	set(deliveryAge, age)
	return nil
}
