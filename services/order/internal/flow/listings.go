package flow

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/pkg/cache"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// Listing is sales as the public may read them, from a cache that purchases never use.
type Listing struct {
	Sales []*sale.Sale
	// Digest changes whenever the sales do.
	Digest uint64
}

// listingCache keeps figures well under a second old, even after waiting for another instance's load.
func listingCache(filter *cache.Filter) cache.Options {
	return cache.Options{
		Filter: filter, LoadTimeout: database.Timeout, TTL: Staleness, Patience: 200 * time.Millisecond,
	}
}

// Sale lists one sale.
func (f *Flow) Sale(ctx context.Context, id string) (Listing, error) {
	listing, err := f.oneSale.Get(ctx, id)
	return listing, swap(err, cache.ErrNotFound, sale.ErrSaleNotFound)
}

// Sales lists every sale but drills.
func (f *Flow) Sales(ctx context.Context) (Listing, error) { return f.allSales.Get(ctx, "all") }

func (f *Flow) loadSale(ctx context.Context, id string) (Listing, error) {
	metrics.MySQLReads.WithLabelValues("page").Inc()
	snapshot, err := f.ledger.Snapshot(ctx, id)
	if err != nil {
		return Listing{}, swap(err, sale.ErrSaleNotFound, cache.ErrNotFound)
	}
	return newListing(snapshot.Sale), nil
}

func (f *Flow) loadSales(ctx context.Context, _ string) (Listing, error) {
	metrics.MySQLReads.WithLabelValues("page").Inc()
	sales, err := f.ledger.Sales(ctx)
	return newListing(slices.DeleteFunc(sales, func(s *sale.Sale) bool { return s.Drill })...), err
}

func newListing(sales ...*sale.Sale) Listing {
	digest := fnv.New64a()
	for _, s := range sales {
		s.Limits, s.LastNonce = nil, sale.Nonce{} // neither is public
		fmt.Fprint(digest, *s)
	}
	return Listing{sales, digest.Sum64()}
}
