// Package metrics declares what the order service counts. No label takes its
// value from a request's text.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// In the order that a purchase meets them.
var (
	UntrustedForwards = counters("untrusted_forwarded_for_total",
		"Requests whose X-Forwarded-For was ignored because the peer is no trusted proxy.").WithLabelValues()
	RefusedInMemory = counters("refused_in_memory_total",
		"Purchases refused from a snapshot of the sale.").WithLabelValues()
	RateLimited = counters("rate_limited_total",
		"Requests over a rate limit, by level. Shadow rules refuse nothing.", "level", "shadow")
	Gate = counters("gate_verdicts_total",
		"What the gate said: go, wait_buyer or wait_stock; or timeout or skipped, which go on without it.", "verdict")
	LedgerPurchases = promauto.NewHistogram(prometheus.HistogramOpts{
		Name: "seckill_ledger_purchases", Help: "Purchases in each ledger transaction that had any.",
		Buckets: prometheus.ExponentialBuckets(1, 2, 11),
	})
	OrdersPlaced = counters("orders_placed_total", "Orders committed.").WithLabelValues()
	MySQLReads   = counters("mysql_reads_total",
		"Round trips to MySQL for public requests, outside the ledger's transactions.", "of")
	EventsPublished = counters("events_published_total",
		"Events that RabbitMQ confirmed, repeats and replays included.", "type")
	Expiries = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "seckill_expiry_lateness_seconds", Help: "Orders expired and how late, by rabbitmq or by the sweeper.",
		Buckets: []float64{0.25, 0.5, 1, 2, 5, 30},
	}, []string{"by"})
)

// WatchRedis publishes the state of the breaker in front of Redis.
func WatchRedis(skipped func() bool) {
	promauto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "seckill_redis_skipped", Help: "1 while the breaker keeps commands from Redis.",
	}, func() float64 {
		if skipped() {
			return 1
		}
		return 0
	})
}

func counters(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.NewCounterVec(prometheus.CounterOpts{Namespace: "seckill", Name: name, Help: help}, labels)
}
