package ledger

import (
	"cmp"
	"database/sql"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// The audit finds the buyers who have several orders by sorting hashes, at 16 bytes
// an order. The index by buyer would not do: while a sale runs, a snapshot must
// look up the row behind each of its entries, in no order.

type boughtBy struct {
	hash uint64
	seq  int64
}

var buyerSeed = maphash.MakeSeed()

func (a *audit) noteBuyers(first, last int64) {
	a.Query(func(rows *sql.Rows) error {
		var (
			seq   int64
			buyer sql.RawBytes
		)
		err := rows.Scan(&seq, &buyer)
		a.buyers = append(a.buyers, boughtBy{maphash.Bytes(buyerSeed, buyer), seq})
		return err
	}, `SELECT seq, buyer FROM orders FORCE INDEX (PRIMARY) WHERE sale = ? AND seq BETWEEN ? AND ?`, a.sale.ID, first, last)
}

// repeats is the orders whose buyer may have others, in lists that split no buyer's.
func (a *audit) repeats() (lists [][]int64) {
	const perList = 1000
	slices.SortFunc(a.buyers, func(x, y boughtBy) int { return cmp.Compare(x.hash, y.hash) })
	for i, order := range a.buyers {
		follows := i > 0 && a.buyers[i-1].hash == order.hash
		if !follows && (i+1 == len(a.buyers) || a.buyers[i+1].hash != order.hash) {
			continue
		}
		if len(lists) == 0 || !follows && len(lists[len(lists)-1]) >= perList {
			lists = append(lists, nil)
		}
		lists[len(lists)-1] = append(lists[len(lists)-1], order.seq)
	}
	return lists
}

func (a *audit) checkBuyers(orders []*sale.Order) {
	byBuyer := map[string][]*sale.Order{}
	for _, order := range orders {
		byBuyer[order.Buyer] = append(byBuyer[order.Buyer], order)
	}
	for buyer, theirs := range byBuyer {
		var units, limit int64
		keys := map[string]int{}
		for _, order := range theirs {
			// The cap may have been lowered since, so each order carries the one it was bought under.
			if order.Status == sale.Pending || order.Status == sale.Paid {
				units, limit = units+order.Quantity, max(limit, order.Cap)
			}
			if keys[order.Key]++; order.Key != "" && keys[order.Key] == 2 {
				a.found(Problem{Kind: "repeated_key", Detail: fmt.Sprintf("Buyer %s has several orders for one Idempotency-Key.", buyer)})
			}
		}
		if units > limit {
			a.found(Problem{Kind: "over_limit", Detail: fmt.Sprintf("Buyer %s has %d units under a limit of %d.", buyer, units, limit)})
		}
	}
}
