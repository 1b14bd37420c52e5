package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// Timer is a row of the outbox. It stands for the orders of one transaction.
type Timer struct {
	Sale     string
	FirstSeq int64
	DueAt    time.Time
}

func appendTimer(into *[]Timer) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		var timer Timer
		err := rows.Scan(&timer.Sale, &timer.FirstSeq, &timer.DueAt)
		*into = append(*into, timer)
		return err
	}
}

// insertTimer reports whether any of the orders needed a timer. They share their terms.
// saleID is the SQL that gives the sale's id from args.
func (t *trip) insertTimer(placed []*sale.Order, saleID string, args ...any) bool {
	at := slices.IndexFunc(placed, func(o *sale.Order) bool { return o.Status == sale.Pending })
	if at < 0 {
		return false
	}
	first := placed[at]
	t.Exec(`INSERT INTO outbox_timers (sale, first_seq, last_seq, due_at, armed_at, publish_at) VALUES (`+saleID+`, ?, ?, ?, ?, ?)`,
		append(args, first.ID.Seq, placed[len(placed)-1].ID.Seq, first.DueAt(time.Time{}), first.CreatedAt, first.CreatedAt)...)
	return true
}

// RelayTimers leases up to limit unpublished timers and commits, so that no lock
// waits for RabbitMQ, then calls publish. If that fails or we die, the lease ends
// and any instance takes them again. It returns how many it published.
func (l *Ledger) RelayTimers(ctx context.Context, limit int, lease time.Duration, publish func([]Timer) error) (int, error) {
	var (
		timers []Timer
		until  = l.Now().Add(lease)
	)
	var read trip
	read.Query(appendTimer(&timers), `SELECT sale, first_seq, due_at
		FROM outbox_timers FORCE INDEX (by_publish)
		WHERE publish_at <= NOW(6)
		ORDER BY publish_at
		LIMIT ? FOR UPDATE SKIP LOCKED`, limit) // other relays take other rows
	err := l.db.ReadThenWrite(ctx, &read.Trip, func(write *database.Trip) {
		if len(timers) > 0 {
			args := []any{until}
			for _, timer := range timers {
				args = append(args, timer.Sale, timer.FirstSeq)
			}
			write.Exec(`UPDATE outbox_timers FORCE INDEX (PRIMARY) SET publish_at = ? WHERE `+database.AnyOf(len(timers), `sale = ? AND first_seq = ?`), args...)
		}
	})
	if err != nil {
		return 0, fmt.Errorf("lease timers: %w", err)
	}
	if len(timers) == 0 {
		return 0, nil
	}
	if err := publish(timers); err != nil {
		return 0, err
	}
	// By the lease, which leaves alone a timer that has been armed again meanwhile.
	if _, err := l.db.ExecContext(ctx, `UPDATE outbox_timers SET publish_at = NULL WHERE publish_at = ?`, until); err != nil {
		return 0, fmt.Errorf("mark timers published: %w", err)
	}
	return len(timers), nil
}

// OverdueTimers reads up to limit timers that were due more than by ago.
func (l *Ledger) OverdueTimers(ctx context.Context, by time.Duration, limit int) (timers []Timer, err error) {
	var t trip
	t.Query(appendTimer(&timers), `SELECT sale, first_seq, due_at FROM outbox_timers WHERE due_at < NOW(6) - INTERVAL ? MICROSECOND ORDER BY due_at LIMIT ?`, by.Microseconds(), limit)
	if err := t.Run(ctx, l.db); err != nil {
		return nil, fmt.Errorf("read overdue timers: %w", err)
	}
	return timers, nil
}

// PendingOrders reads the pending orders of some of a sale's timers, by FirstSeq.
// A timer that is gone has no entry. No lock is needed: the set only shrinks.
func (l *Ledger) PendingOrders(ctx context.Context, saleID string, firstSeqs []int64) (map[int64][]int64, error) {
	var (
		timers, orders trip
		spans          []any
		pending        = map[int64][]int64{}
	)
	timers.Query(func(rows *sql.Rows) error {
		var first, last int64
		err := rows.Scan(&first, &last)
		pending[first], spans = nil, append(spans, first, last)
		return err
	}, `SELECT first_seq, last_seq FROM outbox_timers WHERE first_seq IN (`+database.Marks(len(firstSeqs))+`) AND sale = ?`, append(database.Numbers(firstSeqs), []byte(saleID))...)
	err := timers.Run(ctx, l.db)
	if err == nil && len(pending) > 0 {
		firsts := slices.Sorted(maps.Keys(pending))
		orders.Query(func(rows *sql.Rows) error {
			var seq int64
			if err := rows.Scan(&seq); err != nil {
				return err
			}
			next, _ := slices.BinarySearch(firsts, seq+1)
			pending[firsts[next-1]] = append(pending[firsts[next-1]], seq)
			return nil
		}, `SELECT seq
			FROM orders FORCE INDEX (PRIMARY)
			WHERE (`+database.AnyOf(len(pending), `seq BETWEEN ? AND ?`)+`) AND sale = ? AND status = 'pending'`, append(spans, saleID)...)
		err = orders.Run(ctx, l.db)
	}
	if err != nil {
		return nil, fmt.Errorf("read pending orders: %w", err)
	}
	return pending, nil
}

// Rearm is what becomes of a timer that fired. With a zero DueAt it is deleted.
type Rearm struct {
	FirstSeq int64
	DueAt    time.Time
	// Publish sends it through RabbitMQ again; otherwise it is left to the sweeper.
	Publish bool
}

// RearmTimers stores what becomes of some of a sale's timers. If we die before
// this, they fire again and find their orders expired.
func (l *Ledger) RearmTimers(ctx context.Context, saleID string, rearms []Rearm) error {
	var t trip
	for _, r := range rearms {
		if r.DueAt.IsZero() {
			t.Exec(`DELETE FROM outbox_timers WHERE sale = ? AND first_seq = ?`, saleID, r.FirstSeq)
		} else {
			t.Exec(`UPDATE outbox_timers SET due_at = ?, armed_at = NOW(6), publish_at = IF(?, NOW(6), NULL) WHERE sale = ? AND first_seq = ?`, r.DueAt, r.Publish, saleID, r.FirstSeq)
		}
	}
	if err := l.db.Commit(ctx, &t.Trip); err != nil {
		return fmt.Errorf("rearm timers: %w", err)
	}
	if slices.ContainsFunc(rearms, func(r Rearm) bool { return r.Publish }) {
		l.TimersLeft.Ring()
	}
	return nil
}
