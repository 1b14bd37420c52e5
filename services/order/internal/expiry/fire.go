package expiry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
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
type firing struct{ sale, by string }

// fire expires the orders that are due, and deletes each timer or arms it again.
func (e *Expirer) fire(ctx context.Context, b bundle, by string) error {
	_, err := e.firings.Do(ctx, firing{b.Sale, by}, b.FirstSeqs)
	return err
}

func (e *Expirer) fireBatch(f firing, calls []*batch.Call[[]int64, struct{}]) error {
	ctx, cancel := context.WithTimeout(context.Background(), ledger.Timeout)
	defer cancel()
	var firstSeqs []int64
	for _, call := range calls {
		firstSeqs = append(firstSeqs, call.In...)
	}
	pending, err := e.ledger.PendingOrders(ctx, f.sale, firstSeqs)
	if err != nil || len(pending) == 0 {
		return err
	}
	left := sale.Expiry{NotYet: map[int64]time.Time{}, Damaged: map[int64]error{}}
	for seqs := range slices.Chunk(slices.Concat(slices.Collect(maps.Values(pending))...), ordersPerCommand) {
		if err := e.expire(ctx, f, seqs, left); err != nil {
			return err
		}
	}

	var rearms []ledger.Rearm
	damage := map[int64]error{}
	for _, first := range slices.Sorted(maps.Keys(pending)) { // one lock order for all instances
		rearm := ledger.Rearm{FirstSeq: first}
		for _, seq := range pending[first] {
			due, waits := left.NotYet[seq]
			if cause := left.Damaged[seq]; cause != nil {
				e.log.Error(errDamaged.Error(), "sale", f.sale, "seq", seq, "error", cause)
				damage[first], due = fmt.Errorf("%w: %w", errDamaged, cause), e.ledger.Now().Add(damagedRetry)
			}
			if !due.IsZero() && (rearm.DueAt.IsZero() || due.Before(rearm.DueAt)) {
				rearm.DueAt, rearm.Publish = due, waits
			}
		}
		rearms = append(rearms, rearm)
	}
	for _, call := range calls {
		for _, first := range call.In {
			call.Err = cmp.Or(call.Err, damage[first])
		}
	}
	return e.ledger.RearmTimers(ctx, f.sale, rearms)
}

// expire notes in left the orders that stay pending. If MySQL rejects the
// change, it halves the orders until the bad one stands alone.
func (e *Expirer) expire(ctx context.Context, f firing, seqs []int64, left sale.Expiry) error {
	result, err := e.ledger.Apply(ctx, f.sale, sale.Expire{Seqs: seqs})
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
