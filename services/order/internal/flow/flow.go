// Package flow leads a request past the defences, cheapest first: memory, then
// Redis, then the ledger. Start with buy.go.
package flow

import (
	"context"
	"errors"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/pkg/cache"
	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/services/order/internal/gate"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/observe/funnel"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	// filterFreshness is how long "no such sale" is said without asking MySQL.
	filterFreshness = 500 * time.Millisecond
	// idleView is how long an instance remembers a sale that nobody asks about.
	idleView = 10 * time.Minute
)

// Flow is one instance's way to the sales.
type Flow struct {
	// Known is the Bloom filter of sale ids.
	Known *cache.Filter
	// Funnel counts where purchases end.
	Funnel *funnel.Funnel

	ledger *ledger.Ledger
	gate   *gate.Gate
	limits *ratelimit.Store
	views  *otter.Cache[string, *view]
	reads  *batch.Batcher[string, snapshotRead, *snapshot]
}

// Caller is who a buyer's request comes from.
type Caller struct{ Buyer, Address string }

// New returns a Flow.
func New(l *ledger.Ledger, client redis.UniversalClient, namespace string) *Flow {
	f := &Flow{
		Funnel: funnel.New(client, namespace),
		ledger: l,
		gate:   gate.New(client, namespace),
		limits: ratelimit.New(client, ratelimit.Options{Prefix: namespace}),
		views:  otter.Must(&otter.Options[string, *view]{ExpiryCalculator: otter.ExpiryAccessing[string, *view](idleView)}),
		Known: cache.NewFilter(func(ctx context.Context, known string) ([]string, string, error) {
			ctx, cancel := context.WithTimeout(ctx, ledger.Timeout)
			defer cancel()
			metrics.MySQLReads.WithLabelValues("sale_ids").Inc()
			return l.SaleIDs(ctx, known)
		}, cache.FilterOptions{Freshness: filterFreshness}),
	}
	l.OnCommit = f.learn
	f.reads = batch.New(f.readSnapshot, batch.Options[snapshotRead]{MaxBatch: 16384})
	return f
}

// Close waits for the batches under way.
func (f *Flow) Close() {
	f.limits.Close()
	f.gate.Close()
	f.reads.Close()
	f.views.StopAllGoroutines()
}

// CreateSale stores a sale, and returns once no instance can call it unknown.
func (f *Flow) CreateSale(ctx context.Context, draft sale.Draft) (*sale.Sale, error) {
	s, err := draft.Sale(f.ledger.Now())
	if err != nil {
		return nil, err
	}
	if err := f.ledger.CreateSale(ctx, s); err != nil {
		return nil, err
	}
	f.Funnel.Saw(s)
	time.Sleep(filterFreshness)
	return s, nil
}

// learn takes from each transaction how its sale stands.
func (f *Flow) learn(after *ledger.Snapshot) {
	f.Funnel.Saw(after.Sale)
	if v, ok := f.views.GetIfPresent(after.Sale.ID); ok {
		v.sawUnderLock(after)
	}
}

// Pay records a payment in the ledger of the sale that its order id names, if any.
func (f *Flow) Pay(ctx context.Context, pay sale.Pay) (*sale.Payment, error) {
	id, _ := sale.ParseOrderID(pay.OrderID)
	result, err := f.ledger.Apply(ctx, id.Sale, pay)
	return result.Payment, err
}

// Order reads one of the caller's orders.
func (f *Flow) Order(ctx context.Context, caller Caller, id sale.OrderID) (*sale.Order, error) {
	if err := f.admitToOrders(ctx, caller, id.Sale); err != nil {
		return nil, err
	}
	order, err := f.ledger.Order(ctx, id)
	if err == nil && order.Buyer != caller.Buyer {
		return nil, sale.ErrOrderNotFound
	}
	return order, err
}

// Orders reads the caller's orders in a sale.
func (f *Flow) Orders(ctx context.Context, caller Caller, saleID string) ([]sale.Order, error) {
	if err := f.admitToOrders(ctx, caller, saleID); err != nil {
		return nil, err
	}
	return f.ledger.OrdersOf(ctx, saleID, caller.Buyer)
}

// Cancel cancels one of the caller's orders.
func (f *Flow) Cancel(ctx context.Context, caller Caller, id sale.OrderID) (*sale.Order, error) {
	if err := f.admitToOrders(ctx, caller, id.Sale); err != nil {
		return nil, err
	}
	result, err := f.ledger.Apply(ctx, id.Sale, sale.Cancel{Order: id, Buyer: caller.Buyer})
	return result.Order, err
}

func (f *Flow) admitToOrders(ctx context.Context, caller Caller, saleID string) error {
	snap, err := f.recent(ctx, saleID)
	if err != nil {
		return err
	}
	limiter := snap.limiters.orders
	return limiter.admit(ctx, limiter.keys(caller))
}

// recent is a snapshot of the sale at most maxSnapshotAge old.
func (f *Flow) recent(ctx context.Context, saleID string) (snap *snapshot, err error) {
	if v, ok := f.views.GetIfPresent(saleID); ok {
		if snap = v.latest.Load(); time.Since(snap.Began) <= maxSnapshotAge {
			return snap, nil
		}
	}
	err = f.Known.Guard(ctx, saleID, func() error {
		snap, err = f.reads.Do(ctx, saleID, snapshotRead{})
		if errors.Is(err, sale.ErrSaleNotFound) {
			return cache.ErrNotFound
		}
		return err
	})
	if errors.Is(err, cache.ErrNotFound) {
		return nil, sale.ErrSaleNotFound
	}
	return snap, err
}
