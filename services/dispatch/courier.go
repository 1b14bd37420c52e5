package dispatch

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/internal/events"
	"github.com/seckill-go/seckill/internal/lease"
)

// Where a shipment's delivery to the warehouse stands. A drill's is withheld.
const (
	pending   = "pending"
	delivered = "delivered"
	parked    = "parked"
	withheld  = "withheld"
)

const (
	// couriers is how many posts an instance has under way. A slow one holds up only its courier.
	couriers = 128
	// leaseTerm outlasts a post. If we die, another courier takes the shipment after it.
	leaseTerm = postTimeout + 5*time.Second

	firstRetry   = time.Second
	longestRetry = 10 * time.Minute
	parkAfter    = 24 * time.Hour
)

// parcel is a shipment that a courier has leased.
type parcel struct {
	orderID  string
	event    []byte
	failures int
	failing  time.Duration
}

// outcome is what became of a post.
type outcome struct {
	orderID, delivery string
	failure           string
	retryIn           time.Duration
}

// runCouriers posts the shipments that are due, until ctx ends. Their schedule is
// in MySQL, so a broker that loses its data loses no delivery.
func (s *Service) runCouriers(ctx context.Context) {
	var working sync.WaitGroup
	defer working.Wait()
	busy := make(chan struct{}, couriers)
	lease.Loop[parcel]{
		Name: "search for shipments to post", DB: s.db, Term: leaseTerm,
		Notifier: &s.stored, Interval: 50 * time.Millisecond, PollInterval: 500 * time.Millisecond,
		Table: "shipments", DueColumn: "deliver_at", Key: "order_id = ?",
		Select: `SELECT order_id, event, failures, TIMESTAMPDIFF(MICROSECOND, failing_since, NOW(6))
			FROM shipments FORCE INDEX (by_delivery)
			WHERE deliver_at <= NOW(6)
			ORDER BY deliver_at`,
		Scan: func(rows *sql.Rows) (p parcel, key []any, err error) {
			err = rows.Scan(&p.orderID, &p.event, &p.failures, database.Micros(&p.failing))
			return p, []any{[]byte(p.orderID)}, err
		},
		Room: func(step context.Context) int {
			select { // for one courier to be idle
			case busy <- struct{}{}:
				<-busy
				return couriers - len(busy)
			case <-step.Done():
				return 0
			}
		},
		Work: func(_ context.Context, parcels []parcel) error {
			for _, p := range parcels {
				busy <- struct{}{}
				working.Go(func() {
					defer func() { <-busy }()
					s.deliver(ctx, p)
				})
			}
			return nil
		},
	}.Run(ctx, s.log)
}

func (s *Service) deliver(ctx context.Context, p parcel) {
	o := outcome{orderID: p.orderID, delivery: delivered}
	shipment, err := shipmentOf(p.event)
	if err == nil {
		err = s.warehouse.post(ctx, shipment)
	}
	result := "delivered"
	if err != nil {
		pause := min(firstRetry<<min(p.failures, 20), longestRetry)
		result, o.delivery, o.failure, o.retryIn = "failed", pending, err.Error(), pause/2+rand.N(pause/2)
		s.failureLog.Do(func() {
			s.log.Warn("the warehouse did not take a shipment; retrying", "order", p.orderID, "error", err)
		})
	}
	// The dead letter comes first. If that fails or we die, the shipment is still pending.
	if err != nil && p.failing >= parkAfter {
		reason := fmt.Sprintf("The warehouse did not take the shipment of order %s for a day: %v", p.orderID, err)
		if s.broker.Park(ctx, events.Dispatch.Queue, p.event, reason) == nil {
			result, o.delivery = "parked", parked
		}
	}
	deliveries.WithLabelValues(result).Inc()
	if _, err := s.outcomes.Do(context.WithoutCancel(ctx), struct{}{}, o); err != nil {
		s.outageLog.Do(func() { s.log.Warn("cannot record a post; it will be repeated", "error", err) })
	}
}

func storeOutcomes(t *database.Trip, outcomes []outcome) {
	const maxFailureBytes = 255
	slices.SortFunc(outcomes, func(a, b outcome) int { return cmp.Compare(a.orderID, b.orderID) })
	for _, o := range outcomes {
		if o.delivery == delivered {
			t.Exec(`UPDATE shipments SET delivery = 'delivered', deliver_at = NULL WHERE order_id = ?`,
				[]byte(o.orderID))
			continue
		}
		t.Exec(`UPDATE shipments
			SET delivery = ?, deliver_at = IF(?, NOW(6) + INTERVAL ? MICROSECOND, NULL),
				failures = failures + 1, failing_since = COALESCE(failing_since, NOW(6)), last_failure = ?
			WHERE order_id = ? AND delivery = 'pending'`,
			o.delivery, o.delivery == pending, o.retryIn.Microseconds(),
			[]byte(o.failure[:min(len(o.failure), maxFailureBytes)]), []byte(o.orderID))
	}
}
