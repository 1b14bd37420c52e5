// Package flow is what a buyer can do. It leads a request past the defences,
// cheapest first: memory, then Redis, then the ledger. Start with buy.go.
package flow

import (
	"context"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/internal/database"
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
	// Staleness is how long an instance may go on without a sale that has just been created.
	Staleness = 500 * time.Millisecond
	// idleView is how long an instance remembers a sale that nobody asks about.
	idleView = 10 * time.Minute
)

// Flow is one instance's way to the sales.
type Flow struct {
	// Funnel counts where purchases end.
	Funnel *funnel.Funnel

	ledger *ledger.Ledger
	gate   *gate.Gate
	limits *ratelimit.Store
	known  *cache.Filter // the Bloom filter of sale ids
	views  *otter.Cache[string, *view]
	reads  *batch.Batcher[string, string, reading]

	oneSale, allSales *cache.Cache[Listing]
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
		views: otter.Must(&otter.Options[string, *view]{
			ExpiryCalculator: otter.ExpiryAccessing[string, *view](idleView),
		}),
		known: cache.NewFilter(func(ctx context.Context, known string) ([]string, string, error) {
			ctx, cancel := context.WithTimeout(ctx, database.Timeout)
			defer cancel()
			metrics.MySQLReads.WithLabelValues("sale_ids").Inc()
			return l.SaleIDs(ctx, known)
		}, cache.FilterOptions{Freshness: Staleness}),
	}
	f.reads = batch.New(f.read, batch.Options[string]{MaxBatch: 16384})
	f.oneSale = cache.New(client, namespace+":listing", f.loadSale, listingCache(f.known))
	f.allSales = cache.New(client, namespace+":listings", f.loadSales, listingCache(nil))
	l.OnCommit = f.onCommit
	return f
}

// Close waits for the batches under way.
func (f *Flow) Close() {
	f.limits.Close()
	f.gate.Close()
	f.reads.Close()
	f.views.StopAllGoroutines()
}

// Now is the time that sales run by.
func (f *Flow) Now() time.Time { return f.ledger.Now() }

// Ready fails while MySQL does not answer. No other server is needed (P7).
func (f *Flow) Ready(ctx context.Context) error { return f.ledger.DB.Ready(ctx) }

// Pay records a payment in the ledger of the sale that its order id names, if any.
func (f *Flow) Pay(ctx context.Context, pay sale.Pay) (*sale.Payment, error) {
	id, _ := sale.ParseOrderID(pay.OrderID)
	result, err := f.ledger.Apply(ctx, id.Sale, pay)
	return result.Payment, err
}

// Order reads one of the caller's orders.
func (f *Flow) Order(ctx context.Context, caller Caller, id sale.OrderID) (*sale.Order, error) {
	if err := f.admitToOrders(ctx, caller, id.Sale); err != nil {
		return nil, swap(err, sale.ErrSaleNotFound, sale.ErrOrderNotFound)
	}
	order, err := f.ledger.Order(ctx, id)
	if err == nil && order.Buyer != caller.Buyer {
		return nil, sale.ErrOrderNotFound
	}
	return order, err
}

// Orders reads the caller's orders in a sale.
func (f *Flow) Orders(ctx context.Context, caller Caller, saleID string) ([]*sale.Order, error) {
	if err := f.admitToOrders(ctx, caller, saleID); err != nil {
		return nil, err
	}
	return f.ledger.OrdersOf(ctx, saleID, caller.Buyer)
}

// Cancel cancels one of the caller's orders. It reads the order first, so that a
// made-up id takes no lock.
func (f *Flow) Cancel(ctx context.Context, caller Caller, id sale.OrderID) (*sale.Order, error) {
	if _, err := f.Order(ctx, caller, id); err != nil {
		return nil, err
	}
	result, err := f.ledger.Apply(ctx, id.Sale, sale.Cancel{Order: id, By: sale.ByBuyer, Buyer: caller.Buyer})
	return result.Order, err
}

func (f *Flow) admitToOrders(ctx context.Context, caller Caller, saleID string) error {
	v, err := f.view(ctx, saleID)
	if err != nil {
		return err
	}
	return v.limiter(sale.RouteOrders).admit(ctx, caller)
}
