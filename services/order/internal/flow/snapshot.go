package flow

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const maxSnapshotAge = 200 * time.Millisecond

// view is what this instance knows of one sale.
type view struct {
	limits   *ratelimit.Store
	latest   atomic.Pointer[snapshot]
	locked   atomic.Pointer[ledger.Snapshot] // from the last time we held the row lock
	buyers   *ledger.Buyers                  // used only by the read that is running
	underWay atomic.Int64                    // purchases that memory did not refuse

	mu sync.Mutex // orders the writers of latest
}

// snapshot is a ledger.Snapshot with what goes with it. It is never changed.
type snapshot struct {
	*ledger.Snapshot
	view     *view
	limiters *limiters
	// buyers, unless it is nil, holds everyone who has an order in this snapshot.
	buyers *ledger.Buyers
}

// refusal is what a buyer with no orders would be told now, or nil. The estimate
// of MySQL's clock errs late, so a sale that has opened is never "not started".
func (s *snapshot) refusal(buy sale.Buy) *sale.Refusal {
	item, _ := s.Sale.Item(buy.SKU)
	if item == nil {
		return nil // item_not_found comes after the limiter
	}
	return s.Sale.Refusal(item, buy.Quantity, nil, s.Now.Add(time.Since(s.Began)))
}

// snapshotRead asks for a snapshot. Buyers are read only once someone is to be
// refused, so a sale that is selling pays nothing for them.
type snapshotRead struct{ buyers bool }

// readSnapshot is the one read that all who wait for a sale share.
func (f *Flow) readSnapshot(saleID string, calls []*batch.Call[snapshotRead, *snapshot]) error {
	ctx, cancel := context.WithTimeout(context.Background(), ledger.Timeout)
	defer cancel()
	metrics.MySQLReads.WithLabelValues("snapshot").Inc()
	read, err := f.ledger.Snapshot(ctx, saleID)
	if err != nil {
		return err
	}
	v, known := f.views.GetIfPresent(saleID)
	if !known {
		v = &view{limits: f.limits}
	}
	snap := &snapshot{Snapshot: read, view: v}
	if slices.ContainsFunc(calls, func(call *batch.Call[snapshotRead, *snapshot]) bool { return call.In.buyers }) {
		var complete bool
		if v.buyers, complete, err = f.ledger.CatchUp(ctx, v.buyers, read.Sale); err != nil {
			return err
		} else if complete {
			snap.buyers = v.buyers
		}
	}
	if err := v.publish(snap); err != nil {
		return err
	}
	if !known {
		f.views.Set(saleID, v)
	}
	for _, call := range calls {
		call.Out = snap
	}
	return nil
}

// sawUnderLock takes the snapshot that a transaction gives for free. A sale's come one at a time.
func (v *view) sawUnderLock(after *ledger.Snapshot) {
	if after.Sale.Version != v.latest.Load().Sale.Version {
		_ = v.publish(&snapshot{Snapshot: after, view: v}) // the next read meets the same error
	}
	v.locked.Store(after)
}

func (v *view) lockedSince(moment time.Time) bool {
	last := v.locked.Load()
	return last != nil && !last.Now.Before(moment)
}

// publish gives snap its limiters, and makes it the latest unless it is older. A
// lower version that was read wholly after the latest comes from a restored MySQL.
func (v *view) publish(snap *snapshot) (err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	last := v.latest.Load()
	if last != nil && slices.Equal(last.Sale.Limits, snap.Sale.Limits) {
		snap.limiters = last.limiters
	} else if snap.limiters, err = newLimiters(v.limits, snap.Sale); err != nil {
		return err
	}
	if last == nil || snap.Sale.Version >= last.Sale.Version || snap.Began.After(last.Received) {
		v.latest.Store(snap)
	}
	return nil
}
