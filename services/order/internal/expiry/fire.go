package expiry

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/outbox"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	bundlesPerBatch = 8
	// ordersPerCommand bounds the expiries in a transaction, so purchases keep moving.
	ordersPerCommand = 2000
	// damagedRetry is how often an order that cannot be expired is tried again.
	damagedRetry = time.Minute
)

var errDamaged = errors.New("an order cannot be expired")

// firing is what timers are batched by.
type firing struct {
	saleID     string
	saleNumber int64
	by         string
}

// timer stands for the orders from one sequence number to another.
type timer struct{ first, last int64 }

// fire expires the orders that are due, and deletes each timer or arms it again.
// If we die between the two, the timers fire again and find their orders expired.
func (e *expirer) fire(ctx context.Context, b outbox.Bundle, by string) error {
	_, err := e.firings.Do(ctx, firing{b.Sale, b.SaleNumber, by}, b.FirstSeqs)
	return err
}

func (e *expirer) fireBatch(f firing, calls []*batch.Call[[]int64, struct{}]) error {
	ctx, cancel := context.WithTimeout(context.Background(), database.Timeout)
	defer cancel()
	var firstSeqs []int64
	for _, call := range calls {
		firstSeqs = append(firstSeqs, call.In...)
	}
	timers, pending, err := e.readPending(ctx, f.saleNumber, firstSeqs)
	if err != nil || len(timers) == 0 {
		return err
	}
	left := sale.Expiry{NotYet: map[int64]time.Time{}, Damaged: map[int64]error{}}
	for seqs := range slices.Chunk(pending, ordersPerCommand) {
		if err := e.expire(ctx, f, seqs, left); err != nil {
			return err
		}
	}

	var write database.Trip
	damage := map[int64]error{}
	for _, t := range timers {
		damage[t.first] = e.rearm(&write, f, t, left)
	}
	for _, call := range calls {
		for _, first := range call.In {
			call.Err = cmp.Or(call.Err, damage[first])
		}
	}
	if len(left.NotYet) > 0 {
		defer e.Ledger.NewTimers.Notify()
	}
	return e.Ledger.DB.Commit(ctx, &write)
}

// readPending reads those of some timers that remain, in the one order that all
// instances lock them in, and their pending orders. It needs no lock: the set only shrinks.
func (e *expirer) readPending(ctx context.Context, saleNumber int64, firstSeqs []int64) ([]timer, []int64, error) {
	var spans []any
	timers, err := database.Select(ctx, e.Ledger.DB, func(rows *sql.Rows) (t timer, err error) {
		err = rows.Scan(&t.first, &t.last)
		spans = append(spans, t.first, t.last)
		return t, err
	}, `SELECT first_seq, last_seq
		FROM outbox_timers
		WHERE first_seq IN (`+database.Marks(len(firstSeqs))+`) AND sale_number = ?
		ORDER BY first_seq`, append(database.Numbers(firstSeqs), saleNumber)...)
	if err != nil || len(timers) == 0 {
		return nil, nil, err
	}
	pending, err := database.Select(ctx, e.Ledger.DB, database.Column[int64], `SELECT seq
		FROM orders FORCE INDEX (PRIMARY)
		WHERE (`+database.AnyOf(len(timers), `seq BETWEEN ? AND ?`)+`) AND sale_number = ? AND status = 'pending'`,
		append(spans, saleNumber)...)
	return timers, pending, err
}

// expire notes in left the orders that stay pending. If MySQL rejects the
// transaction, it halves the orders until the bad one stands alone.
func (e *expirer) expire(ctx context.Context, f firing, seqs []int64, left sale.Expiry) error {
	result, err := e.Ledger.Apply(ctx, f.saleID, sale.Expire{Seqs: seqs})
	switch rejected := errors.Is(err, database.ErrRejected); {
	case rejected && len(seqs) > 1:
		return errors.Join(e.expire(ctx, f, seqs[:len(seqs)/2], left), e.expire(ctx, f, seqs[len(seqs)/2:], left))
	case rejected || errors.Is(err, sale.ErrSaleNotFound):
		for _, seq := range seqs {
			left.Damaged[seq] = err
		}
		return nil
	case err != nil:
		return err
	}
	maps.Copy(left.NotYet, result.Expiry.NotYet)
	maps.Copy(left.Damaged, result.Expiry.Damaged)
	expiries := metrics.Expiries.WithLabelValues(f.by)
	for _, lateness := range result.Expiry.Lateness {
		expiries.Observe(lateness.Seconds())
	}
	return nil
}

// rearm sets a timer to the first of its orders that are left, or deletes it. It reports any damage.
func (e *expirer) rearm(write *database.Trip, f firing, t timer, left sale.Expiry) (damage error) {
	var (
		next    time.Time
		publish bool // a damaged order is left to the sweeper
	)
	for seq := t.first; seq <= t.last; seq++ {
		due, waits := left.NotYet[seq]
		if cause := left.Damaged[seq]; cause != nil {
			e.log.Error(errDamaged.Error(), "sale", f.saleID, "seq", seq, "error", cause)
			damage, due = fmt.Errorf("%w: %w", errDamaged, cause), e.Ledger.Now().Add(damagedRetry)
		}
		if !due.IsZero() && (next.IsZero() || due.Before(next)) {
			next, publish = due, waits
		}
	}
	if next.IsZero() {
		write.Exec(`DELETE FROM outbox_timers WHERE sale_number = ? AND first_seq = ?`, f.saleNumber, t.first)
	} else {
		write.Exec(`UPDATE outbox_timers
			SET due_at = ?, armed_at = NOW(6), publish_at = IF(?, NOW(6), NULL)
			WHERE sale_number = ? AND first_seq = ?`, next, publish, f.saleNumber, t.first)
	}
	return damage
}
