package flow

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/pkg/cache"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const maxSnapshotAge = 200 * time.Millisecond

// view is all that this instance knows of one sale.
type view struct {
	latest   atomic.Pointer[ledger.Snapshot]
	limiters atomic.Pointer[limiters]
	updating sync.Mutex // orders the writers of those two

	lockedAt atomic.Int64 // when we last held the row lock, in Unix microseconds by MySQL's clock
	buyers   buyers
	underWay *semaphore.Weighted
}

func (v *view) snapshot() *ledger.Snapshot        { return v.latest.Load() }
func (v *view) limiter(route sale.Route) *limiter { return (*v.limiters.Load())[route] }
func (v *view) lockedSince(moment time.Time) bool { return v.lockedAt.Load() >= moment.UnixMicro() }

// refusalAt is what a buyer with no orders would be told now, or nil. The estimate
// of MySQL's clock errs late, so a sale that has opened is never "not started".
func refusalAt(snapshot *ledger.Snapshot, buy sale.Buy) *sale.Refusal {
	item, _ := snapshot.Sale.Item(buy.SKU)
	if item == nil {
		return nil // item_not_found comes after the limiter
	}
	return snapshot.Sale.Refusal(item, buy.Quantity, nil, snapshot.Now.Add(time.Since(snapshot.Began)))
}

// view returns the sale's view, with a snapshot at most maxSnapshotAge old. With an
// error it returns the view as it was, if there is one.
func (f *Flow) view(ctx context.Context, saleID string) (*view, error) {
	v, known := f.views.GetIfPresent(saleID)
	if known && time.Since(v.snapshot().Began) <= maxSnapshotAge {
		return v, nil
	}
	err := f.known.Guard(ctx, saleID, func() error {
		read, err := f.reads.Do(ctx, saleID, "")
		if err == nil {
			v = read.view
		}
		return swap(err, sale.ErrSaleNotFound, cache.ErrNotFound)
	})
	return v, swap(err, cache.ErrNotFound, sale.ErrSaleNotFound)
}

// reading is the answer to a caller who asked for a new snapshot, and perhaps about a buyer.
type reading struct {
	view     *view
	snapshot *ledger.Snapshot
	// hasNoOrder is true only if the buyer certainly has none in this snapshot.
	hasNoOrder bool
}

// read is the one read that all who wait for a sale share. Each call names a buyer, or "".
func (f *Flow) read(saleID string, calls []*batch.Call[string, reading]) error {
	ctx, cancel := context.WithTimeout(context.Background(), database.Timeout)
	defer cancel()
	metrics.MySQLReads.WithLabelValues("snapshot").Inc()
	snapshot, err := f.ledger.Snapshot(ctx, saleID)
	if err != nil {
		return err
	}
	v, known := f.views.GetIfPresent(saleID)
	if !known {
		v = &view{underWay: semaphore.NewWeighted(maxUnderWay)}
	}
	// Buyers are read only once someone is to be refused, so a sale that is selling pays nothing for them.
	if slices.ContainsFunc(calls, func(call *batch.Call[string, reading]) bool { return call.In != "" }) {
		if err := v.buyers.catchUp(ctx, f.ledger, snapshot.Sale); err != nil {
			return err
		}
	}
	if err := f.update(v, &snapshot); err != nil {
		return err
	}
	if !known {
		f.views.Set(saleID, v)
	}
	for _, call := range calls {
		call.Out = reading{view: v, snapshot: &snapshot, hasNoOrder: v.buyers.lacks(call.In, snapshot.Sale)}
	}
	return nil
}

// onCommit takes the snapshot that each transaction gives for free.
func (f *Flow) onCommit(after *ledger.Snapshot) {
	f.Funnel.Saw(after.Sale)
	if v, known := f.views.GetIfPresent(after.Sale.ID); known {
		_ = f.update(v, after) // the next read meets the same error
		v.lockedAt.Store(after.Now.UnixMicro())
	}
}

// update makes next the view's snapshot, unless it is older. A lower version that
// was read wholly after the latest is no older: MySQL was restored.
func (f *Flow) update(v *view, next *ledger.Snapshot) error {
	v.updating.Lock()
	defer v.updating.Unlock()
	last := v.snapshot()
	sameSale := last != nil && last.Sale.Number == next.Sale.Number
	if sameSale && next.Sale.Version < last.Sale.Version && !next.Began.After(last.Received) {
		return nil
	}
	if !sameSale || !slices.Equal(last.Sale.Limits, next.Sale.Limits) {
		limiters, err := newLimiters(f.limits, next.Sale)
		if err != nil {
			return err
		}
		v.limiters.Store(&limiters)
	}
	v.latest.Store(next)
	return nil
}

// swap returns to if err is from, and otherwise err.
func swap(err, from, to error) error {
	if errors.Is(err, from) {
		return to
	}
	return err
}
