package admin

import (
	"context"
	"errors"

	"github.com/seckill-go/seckill/services/order/internal/api/wire"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// List is rows that can be read a page at a time, or all in turn.
type List[T any] struct {
	ledger *ledger.Ledger
	query  ledger.Query[T]
}

// Page reads the rows that follow one. The first page follows the zero T.
func (l List[T]) Page(ctx context.Context, after T, limit int) ([]T, error) {
	return l.query.Page(ctx, l.ledger.DB, after, limit)
}

// Walk gives use every row, in at least one page.
func (l List[T]) Walk(ctx context.Context, use func([]T) error) error {
	return ledger.Walk(ctx, l.ledger, l.ledger.DB, l.query, use)
}

// Orders lists a sale's orders, oldest first. An empty status or buyer matches all.
func (a *Admin) Orders(
	ctx context.Context, saleID string, status sale.Status, buyer string,
) (List[*sale.Order], error) {
	_, err := a.Sale(ctx, saleID)
	return List[*sale.Order]{a.ledger, ledger.OrderQuery{Sale: saleID, Status: status, Buyer: buyer}}, err
}

// Order reads any buyer's order.
func (a *Admin) Order(ctx context.Context, id sale.OrderID) (*sale.Order, error) {
	return a.ledger.Order(ctx, id)
}

// CancelOrder cancels any buyer's order.
func (a *Admin) CancelOrder(ctx context.Context, id sale.OrderID) (*sale.Order, error) {
	cancel := sale.Cancel{Order: id, By: sale.ByStaff}
	result, err := a.ledger.ApplyAndLog(ctx, id.Sale, cancel, func(result ledger.Result) Change {
		return newChange("order.cancel", id.Sale, wire.Order(result.Order))
	})
	if errors.Is(err, sale.ErrSaleNotFound) {
		return nil, sale.ErrOrderNotFound
	}
	return result.Order, err
}

// RefundsDue lists the refunds still due: of one sale or, with "", of all but drills.
func (a *Admin) RefundsDue(ctx context.Context, saleID string) (List[sale.Payment], error) {
	number, err := a.numberOf(ctx, saleID)
	return List[sale.Payment]{a.ledger, ledger.PaymentQuery{SaleNumber: number, Refund: "due"}}, err
}

// MarkRefunded takes a refund off that list.
func (a *Admin) MarkRefunded(ctx context.Context, paymentID string) (sale.Payment, error) {
	return a.ledger.MarkRefunded(ctx, paymentID, func(saleID string, refund sale.Payment) Change {
		return newChange("refund.done", saleID, wire.Refund(refund))
	})
}
