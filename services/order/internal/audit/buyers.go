package audit

import (
	"context"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// buyers finds those who have several orders, by their hashes. MySQL's index by buyer
// would not do: while a sale runs, a snapshot must look up the row behind each of its entries.
type buyers struct {
	seed    maphash.Seed
	seen    map[uint32]struct{}
	several map[string]struct{}
}

func newBuyers() buyers {
	return buyers{maphash.MakeSeed(), map[uint32]struct{}{}, map[string]struct{}{}}
}

func (b buyers) add(buyer string) {
	hash := uint32(maphash.String(b.seed, buyer))
	if _, again := b.seen[hash]; again {
		b.several[buyer] = struct{}{}
	}
	b.seen[hash] = struct{}{}
}

func (a *audit) checkBuyers(ctx context.Context) error {
	for some := range slices.Chunk(slices.Sorted(maps.Keys(a.buyers.several)), 1000) {
		var (
			read   ledger.Trip
			orders []*sale.Order
		)
		read.ReadOrders(a.Sale.ID, some, nil, &orders)
		if err := read.Run(ctx, a.tx); err != nil {
			return err
		}
		byBuyer := map[string][]*sale.Order{}
		for _, order := range orders {
			byBuyer[order.Buyer] = append(byBuyer[order.Buyer], order)
		}
		for _, buyer := range some {
			a.checkBuyer(buyer, byBuyer[buyer])
		}
	}
	return nil
}

func (a *audit) checkBuyer(buyer string, orders []*sale.Order) {
	var units, limit int64
	keys := map[string]int{}
	for _, order := range orders {
		// The cap may have been lowered since, so each order carries the one it was bought under.
		if order.HasUnits() {
			units, limit = units+order.Quantity, max(limit, order.Cap)
		}
		if keys[order.Key]++; order.Key != "" && keys[order.Key] == 2 {
			a.found("repeated_key", "", "Buyer %s has several orders for one Idempotency-Key.", buyer)
		}
	}
	if units > limit {
		a.found("over_limit", "", "Buyer %s has %d units under a limit of %d.", buyer, units, limit)
	}
}
