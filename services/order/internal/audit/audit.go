// Package audit recomputes a sale from its rows, in one consistent read that locks nothing.
package audit

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/seckill-go/seckill/services/order/internal/api/wire"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	// maxProblems bounds each kind of problem that an audit lists.
	maxProblems = 100
	// maxLateness is how long after it is due an order may still be pending (P5).
	maxLateness = 5 * time.Second
)

// Problem is one finding. OrderID is empty unless it concerns one order.
type Problem struct{ Kind, Detail, OrderID string }

// audit is one under way.
type audit struct {
	ledger.Snapshot
	tx      *sql.Tx
	resumed time.Time

	problems []Problem
	kinds    map[string]int

	orders, paid int64            // paid leaves out free orders
	held, sold   map[string]int64 // by SKU
	buyers       buyers
}

// Run audits a sale.
func Run(ctx context.Context, l *ledger.Ledger, saleID string) ([]Problem, error) {
	tx, err := l.DB.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // it wrote nothing
	a := &audit{
		tx: tx, kinds: map[string]int{}, held: map[string]int64{}, sold: map[string]int64{}, buyers: newBuyers(),
	}
	if a.Snapshot, err = l.SnapshotIn(ctx, tx, saleID); err != nil {
		return nil, err
	}
	var read ledger.Trip
	read.ReadResumed(&a.resumed)
	if err := read.Run(ctx, tx); err != nil {
		return nil, err
	}
	if err := ledger.Walk(ctx, l, tx, ledger.OrderQuery{Sale: saleID}, func(orders []*sale.Order) error {
		for _, order := range orders {
			a.checkOrder(order)
		}
		return a.checkPaidOrders(ctx, orders)
	}); err != nil {
		return nil, err
	}
	a.checkCounters()
	if err := a.checkBuyers(ctx); err != nil {
		return nil, err
	}
	err = a.checkPayments(ctx)
	return a.problems, err
}

func (a *audit) found(kind, orderID, format string, args ...any) {
	if a.kinds[kind]++; a.kinds[kind] <= maxProblems {
		a.problems = append(a.problems, Problem{kind, fmt.Sprintf(format, args...), orderID})
	}
}

func (a *audit) checkOrder(order *sale.Order) {
	if _, err := a.Sale.Item(order.SKU); err != nil || !order.AddsUp() {
		a.found("damaged_order", order.ID.String(), "The order's item, quantity or amount is wrong.")
	} else if _, err := wire.Metadata(order); err != nil {
		a.found("damaged_order", order.ID.String(), "The order's metadata cannot be read, so it cannot be shipped.")
	} else if order.Quantity > order.Cap {
		a.found("over_limit", order.ID.String(), "The order is for %d units under a limit of %d.",
			order.Quantity, order.Cap)
	}
	a.orders++
	a.buyers.add(order.Buyer)
	switch order.Status {
	case sale.Paid:
		a.sold[order.SKU] += order.Quantity
		if order.Amount > 0 {
			a.paid++
		}
	case sale.Pending:
		a.held[order.SKU] += order.Quantity
		if a.Now.Sub(order.DueAt(a.resumed)) > maxLateness {
			a.found("overdue", order.ID.String(), "The order is pending more than 5 s after it should have expired.")
		}
	}
}

func (a *audit) checkCounters() {
	for _, item := range a.Sale.Items {
		held, sold := a.held[item.SKU], a.sold[item.SKU]
		if item.Held != held || item.Sold != sold || item.Available() < 0 {
			a.found("counters", "",
				"Item %q has stock %d, available %d, held %d and sold %d; its orders hold %d and bought %d.",
				item.SKU, item.Stock, item.Available(), item.Held, item.Sold, held, sold)
		}
	}
	if a.orders != a.Sale.LastSeq {
		a.found("sequence", "", "The sale has placed %d orders, and %d are stored.", a.Sale.LastSeq, a.orders)
	}
}
