package flow

import (
	"context"
	"fmt"
	"hash/maphash"
	"sync"

	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// buyersPerRead keeps each read quick on an instance that meets a large sale.
const buyersPerRead = 20_000

var buyerSeed = maphash.MakeSeed()

// buyers is who has an order in a sale, as 32-bit hashes. A collision (1 in 4,000
// at a million orders) only means that the ledger is asked.
type buyers struct {
	mu     sync.RWMutex
	last   sale.OrderID
	hashes map[uint32]struct{}
}

func hash(buyer string) uint32 { return uint32(maphash.String(buyerSeed, buyer)) }

// lacks is true only if the set has exactly the orders of s, and none is the buyer's.
func (b *buyers) lacks(buyer string, s *sale.Sale) bool {
	b.mu.RLock()
	defer b.mu.RUnlock()
	_, found := b.hashes[hash(buyer)]
	return !found && b.last == s.LastOrder()
}

// catchUp learns the next of the orders that s counts. It reads the last one it knew
// again: if that has changed, MySQL was restored, and it starts over. Calls must not overlap.
func (b *buyers) catchUp(ctx context.Context, l *ledger.Ledger, s *sale.Sale) error {
	known := b.last
	if known == s.LastOrder() {
		return nil
	}
	var (
		intact = known.Seq == 0
		last   = sale.OrderID{Sale: s.ID}
		learnt []uint32
	)
	metrics.MySQLReads.WithLabelValues("buyers").Inc()
	through := min(s.LastSeq, known.Seq+buyersPerRead)
	if err := l.EachBuyer(ctx, s, known.Seq, through, func(id sale.OrderID, buyer string) {
		intact = intact || id == known
		last, learnt = id, append(learnt, hash(buyer))
	}); err != nil {
		return fmt.Errorf("read buyers: %w", err)
	}
	if !intact {
		b.add(sale.OrderID{}, nil, true)
		return b.catchUp(ctx, l, s)
	}
	b.add(last, learnt, known.Seq == 0)
	return nil
}

func (b *buyers) add(last sale.OrderID, hashes []uint32, startOver bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if startOver {
		b.hashes = map[uint32]struct{}{}
	}
	for _, hash := range hashes {
		b.hashes[hash] = struct{}{}
	}
	b.last = last
}
