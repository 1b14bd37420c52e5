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
	"github.com/seckill-go/seckill/internal/program"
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
	// lease outlasts a post. If we die, another courier takes the shipment after it.
	lease = postTimeout + 5*time.Second

	lookInterval   = 50 * time.Millisecond
	orphanInterval = 500 * time.Millisecond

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
	program.Repeat(ctx, s.log, "search for shipments to post", lookInterval, s.stored.Step(orphanInterval, func(step context.Context) (more bool, err error) {
		select { // for one to be idle
		case busy <- struct{}{}:
			<-busy
		case <-step.Done():
			return true, nil
		}
		idle := couriers - len(busy)
		parcels, err := s.leaseParcels(step, idle)
		for _, p := range parcels {
			busy <- struct{}{}
			working.Go(func() {
				defer func() { <-busy }()
				s.deliver(ctx, p)
			})
		}
		return len(parcels) == idle, err
	}))
}

func (s *Service) leaseParcels(ctx context.Context, limit int) (parcels []parcel, err error) {
	var (
		pick database.Trip
		ids  []string
	)
	pick.Query(func(rows *sql.Rows) error {
		var (
			p       parcel
			seconds sql.NullInt64
		)
		err := rows.Scan(&p.orderID, &p.event, &p.failures, &seconds)
		p.failing = time.Duration(seconds.Int64) * time.Second
		parcels, ids = append(parcels, p), append(ids, p.orderID)
		return err
	}, `SELECT order_id, event, failures, TIMESTAMPDIFF(SECOND, failing_since, NOW(6))
		FROM shipments FORCE INDEX (by_delivery)
		WHERE deliver_at <= NOW(6)
		ORDER BY deliver_at
		LIMIT ? FOR UPDATE SKIP LOCKED`, limit) // other instances take other rows
	if err := s.db.ReadThenWrite(ctx, &pick, func(t *database.Trip) {
		if len(ids) > 0 {
			t.Exec(`UPDATE shipments FORCE INDEX (PRIMARY) SET deliver_at = NOW(6) + INTERVAL ? SECOND WHERE order_id IN (`+database.Marks(len(ids))+`)`,
				append([]any{lease.Seconds()}, database.Opaque(ids)...)...)
		}
	}); err != nil {
		return nil, fmt.Errorf("lease shipments: %w", err)
	}
	return parcels, nil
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
			t.Exec(`UPDATE shipments SET delivery = 'delivered', deliver_at = NULL WHERE order_id = ?`, []byte(o.orderID))
			continue
		}
		t.Exec(`UPDATE shipments
			SET delivery = ?, deliver_at = IF(?, NOW(6) + INTERVAL ? MICROSECOND, NULL),
				failures = failures + 1, failing_since = COALESCE(failing_since, NOW(6)), last_failure = ?
			WHERE order_id = ? AND delivery = 'pending'`,
			o.delivery, o.delivery == pending, o.retryIn.Microseconds(), []byte(o.failure[:min(len(o.failure), maxFailureBytes)]), []byte(o.orderID))
	}
}
