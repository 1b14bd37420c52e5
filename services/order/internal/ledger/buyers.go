package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"hash/maphash"
	"sync"

	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// buyersPerRead keeps each read quick on an instance that meets a large sale.
const buyersPerRead = 20_000

// Buyers is who has an order in a sale, as 32-bit hashes. A collision (1 in 4,000
// at a million orders) only means that MySQL is asked. It takes one writer at a time.
type Buyers struct {
	seed maphash.Seed
	last sale.OrderID

	mu     sync.RWMutex
	hashes map[uint32]struct{}
}

func (b *Buyers) hash(buyer string) uint32 { return uint32(maphash.String(b.seed, buyer)) }

// MayHave is false only for a buyer who has none of the orders learnt so far.
func (b *Buyers) MayHave(buyer string) bool {
	b.mu.RLock()
	defer b.mu.RUnlock()
	_, found := b.hashes[b.hash(buyer)]
	return found
}

// add learns the order that follows the last.
func (b *Buyers) add(id sale.OrderID, buyer string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hashes[b.hash(buyer)], b.last = struct{}{}, id
}

// CatchUp adds to b, which may be nil, the next of the orders that s counts. It reads the last
// one it knew again: if that has changed, MySQL was restored, and a new set takes b's place.
func (l *Ledger) CatchUp(ctx context.Context, b *Buyers, s *sale.Sale) (current *Buyers, complete bool, err error) {
	if b == nil {
		b = &Buyers{seed: maphash.MakeSeed(), last: sale.OrderID{Sale: s.ID}, hashes: map[uint32]struct{}{}}
	}
	if b.last == s.LastOrder() {
		return b, true, nil
	}
	known, through := b.last, min(s.LastSeq, b.last.Seq+buyersPerRead)
	intact := known.Seq == 0
	var t trip
	t.Query(func(rows *sql.Rows) error {
		id, buyer := sale.OrderID{Sale: s.ID}, ""
		if err := rows.Scan(&id.Seq, asNonce{&id.Nonce}, &buyer); err != nil {
			return err
		}
		if intact = intact || id == known; intact {
			b.add(id, buyer)
		}
		return nil
	}, `SELECT seq, nonce, buyer FROM orders WHERE sale = ? AND seq BETWEEN ? AND ? ORDER BY seq`, s.ID, known.Seq, through)
	metrics.MySQLReads.WithLabelValues("buyers").Inc()
	if err := t.Run(ctx, l.db); err != nil {
		return b, false, fmt.Errorf("read buyers: %w", err)
	}
	if !intact {
		return l.CatchUp(ctx, nil, s)
	}
	return b, through == s.LastSeq, nil
}
