package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	eventsPerRow = 256
	// A relay takes rows until it has this many events, which RabbitMQ confirms well within a lease.
	eventsPerLease = 1000
)

// eventRefs names a sale's events: orders that have ended, and refunds.
type eventRefs struct {
	seqs     []int64
	payments []string
}

func (r eventRefs) count() int { return len(r.seqs) + len(r.payments) }

// eventsOf is the events that a transaction's changes make.
func eventsOf(changes sale.Changes) (refs eventRefs) {
	for _, order := range slices.Concat(changes.Placed, changes.Ended) {
		if order.Status != sale.Pending { // a free order is paid as it is placed
			refs.seqs = append(refs.seqs, order.ID.Seq)
		}
	}
	for _, payment := range changes.Payments {
		if payment.Reason != "" {
			refs.payments = append(refs.payments, payment.ID)
		}
	}
	return refs
}

func (t *trip) insertEvents(saleID string, refs eventRefs, replay bool) {
	insert := func(seqs []int64, payments []string) {
		t.Exec(`INSERT INTO outbox_events (sale, seqs, payments, replay, created_at, publish_at) VALUES (?, ?, ?, ?, NOW(6), NOW(6))`,
			saleID, asJSON{seqs}, asJSON{payments}, replay)
	}
	for seqs := range slices.Chunk(refs.seqs, eventsPerRow) {
		insert(seqs, nil)
	}
	for payments := range slices.Chunk(refs.payments, eventsPerRow) {
		insert(nil, payments)
	}
}

// Happenings are what some of a sale's events tell of.
type Happenings struct {
	Drill   bool
	Ended   []*sale.Order
	Refunds []sale.Payment

	sale sale.Sale
}

// RelayEvents leases rows of the outbox and commits, so that no lock waits for
// RabbitMQ, then calls publish and deletes them. If that fails or we die, the
// lease ends and any instance takes them again (P6).
func (l *Ledger) RelayEvents(ctx context.Context, lease time.Duration, publish func([]*Happenings) error) (more bool, err error) {
	ids, bySale, more, err := l.leaseEvents(ctx, lease)
	if err != nil || len(ids) == 0 {
		return false, err
	}
	var (
		read trip
		all  []*Happenings
	)
	for saleID, refs := range bySale {
		h := new(Happenings)
		all = append(all, h)
		read.readOrders(saleID, nil, refs.seqs, &h.Ended)
		read.readPayments(refs.payments, &h.Refunds)
		read.Query(func(rows *sql.Rows) error { return rows.Scan(&h.sale.ID, &h.sale.Currency, &h.Drill) },
			`SELECT id, currency, drill FROM sales WHERE id = ?`, []byte(saleID))
	}
	if err := read.Run(ctx, l.db); err != nil {
		return false, fmt.Errorf("read events: %w", err)
	}
	for _, h := range all {
		complete(h.Ended, &h.sale)
	}
	if err := publish(all); err != nil {
		return false, err
	}
	// By id, never by range: a row with a lower id may commit later.
	if _, err := l.db.ExecContext(ctx, `DELETE e FROM outbox_events e FORCE INDEX (PRIMARY) WHERE id IN (`+database.Marks(len(ids))+`)`, database.Numbers(ids)...); err != nil {
		return false, fmt.Errorf("delete published events: %w", err)
	}
	return more, nil
}

func (l *Ledger) leaseEvents(ctx context.Context, lease time.Duration) (ids []int64, bySale map[string]eventRefs, more bool, err error) {
	const maxRows = 256
	var (
		pick   trip
		events int
	)
	bySale = map[string]eventRefs{}
	pick.Query(func(rows *sql.Rows) error {
		if more {
			return nil
		}
		var (
			id     int64
			saleID string
			refs   eventRefs
		)
		err := rows.Scan(&id, &saleID, asJSON{&refs.seqs}, asJSON{&refs.payments})
		ids, events = append(ids, id), events+refs.count()
		bySale[saleID] = eventRefs{append(bySale[saleID].seqs, refs.seqs...), append(bySale[saleID].payments, refs.payments...)}
		more = events >= eventsPerLease || len(ids) == maxRows
		return err
	}, `SELECT id, sale, seqs, payments
		FROM outbox_events FORCE INDEX (by_publish)
		WHERE replay IN (FALSE, TRUE) AND publish_at <= NOW(6)
		ORDER BY replay, publish_at
		LIMIT ? FOR UPDATE SKIP LOCKED`, maxRows) // other relays take other rows
	if err := l.db.ReadThenWrite(ctx, &pick.Trip, func(t *database.Trip) {
		if len(ids) > 0 {
			t.Exec(`UPDATE outbox_events FORCE INDEX (PRIMARY) SET publish_at = ? WHERE id IN (`+database.Marks(len(ids))+`)`,
				append([]any{l.Now().Add(lease)}, database.Numbers(ids)...)...)
		}
	}); err != nil {
		return nil, nil, false, fmt.Errorf("lease events: %w", err)
	}
	return ids, bySale, more, nil
}

// ReplayEvents puts all of a sale's events into the outbox again, and returns how many.
func (l *Ledger) ReplayEvents(ctx context.Context, saleID string) (events int, err error) {
	const page = 100 * eventsPerRow
	if err := l.Record(ctx, sale.NewChange("events.replay", saleID, struct{}{})); err != nil {
		return 0, err
	}
	for lastSeq, lastPayment := int64(0), ""; ; {
		var (
			read, write trip
			refs        eventRefs
		)
		read.Query(database.AppendColumn(&refs.seqs), `SELECT seq
			FROM orders FORCE INDEX (PRIMARY)
			WHERE sale = ? AND seq > ? AND status <> 'pending'
			ORDER BY seq
			LIMIT ?`, saleID, lastSeq, page)
		read.Query(database.AppendColumn(&refs.payments), `SELECT id
			FROM payments FORCE INDEX (by_refund)
			WHERE refund IN ('due', 'done') AND sale = ? AND id > ?
			ORDER BY id
			LIMIT ?`, saleID, []byte(lastPayment), page)
		if err = read.Run(ctx, l.db); err == nil && refs.count() > 0 {
			write.insertEvents(saleID, refs, true)
			err = l.db.Commit(ctx, &write.Trip)
			l.EventsLeft.Ring()
		}
		if err != nil {
			return events, fmt.Errorf("replay events: %w", err)
		}
		if events += refs.count(); len(refs.seqs) < page && len(refs.payments) < page {
			return events, nil
		}
		lastSeq, lastPayment = slices.Max(append(refs.seqs, lastSeq)), slices.Max(append(refs.payments, lastPayment))
	}
}

// OutboxAges are how long the oldest event and the oldest timer have waited for
// RabbitMQ. Replayed events do not count.
func (l *Ledger) OutboxAges(ctx context.Context) (events, timers time.Duration, err error) {
	err = l.db.QueryRowContext(ctx, `SELECT
		(SELECT TIMESTAMPDIFF(MICROSECOND, created_at, NOW(6)) FROM outbox_events FORCE INDEX (PRIMARY) WHERE NOT replay ORDER BY id LIMIT 1),
		(SELECT TIMESTAMPDIFF(MICROSECOND, MIN(armed_at), NOW(6)) FROM outbox_timers WHERE publish_at IS NOT NULL)`).Scan(micros{&events}, micros{&timers})
	return events, timers, err
}
