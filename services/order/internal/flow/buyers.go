package flow

import (
	"context"
	"hash/maphash"
	"sync"

	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// buyersPerRead keeps a snapshot quick on an instance that meets a large sale.
// Until it has caught up, the ledger does the refusing.
const buyersPerRead = 20_000

// buyers is who has an order in a sale, as 32-bit hashes. A collision (1 in 4,000
// at a million orders) only sends a loser to the ledger.
type buyers struct {
	seed maphash.Seed
	last sale.OrderID

	mu     sync.RWMutex
	hashes map[uint32]struct{}
}

func newBuyers() *buyers { return &buyers{seed: maphash.MakeSeed(), hashes: map[uint32]struct{}{}} }

func (b *buyers) hash(buyer string) uint32 { return uint32(maphash.String(b.seed, buyer)) }

func (b *buyers) mayHave(buyer string) bool {
	b.mu.RLock()
	defer b.mu.RUnlock()
	_, found := b.hashes[b.hash(buyer)]
	return found
}

// catchUp reads the orders up to those of s. It reads the last one it knew again:
// if that has changed, MySQL was restored, and a new set takes this one's place.
func (b *buyers) catchUp(ctx context.Context, l *ledger.Ledger, s *sale.Sale) (current *buyers, complete bool, err error) {
	known, through := b.last, min(s.LastSeq, b.last.Seq+buyersPerRead)
	intact := known.Seq == 0
	metrics.MySQLReads.WithLabelValues("buyers").Inc()
	if err := l.Buyers(ctx, s.ID, known.Seq, through, func(id sale.OrderID, buyer string) {
		if intact = intact || id == known; intact {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.hashes[b.hash(buyer)], b.last = struct{}{}, id
		}
	}); err != nil {
		return b, false, err
	}
	if !intact {
		return newBuyers().catchUp(ctx, l, s)
	}
	return b, through == s.LastSeq, nil
}
