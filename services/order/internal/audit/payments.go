package audit

import (
	"context"
	"database/sql"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// checkPaidOrders finds the payment of each order of a page that was paid for.
func (a *audit) checkPaidOrders(ctx context.Context, page []*sale.Order) error {
	if len(page) == 0 {
		return nil
	}
	unpaid, err := database.Select(ctx, a.tx, database.Column[string], `SELECT id
		FROM (SELECT CONCAT(?, '.', seq, '.', LOWER(HEX(nonce))) AS id, payment_id, amount
			FROM orders FORCE INDEX (PRIMARY)
			WHERE sale_number = ? AND seq BETWEEN ? AND ? AND status = 'paid' AND amount > 0) o
		WHERE (SELECT COUNT(*) FROM payments p FORCE INDEX (PRIMARY)
			WHERE p.id = o.payment_id AND p.order_id = o.id AND p.amount = o.amount AND p.currency = ?
				AND p.sale_number = ? AND p.refund = 'none' AND p.reason = '') = 0`,
		a.Sale.ID, a.Sale.Number, page[0].ID.Seq, page[len(page)-1].ID.Seq, a.Sale.Currency, a.Sale.Number)
	for _, id := range unpaid {
		a.found("unpaid_order", id, "The order is paid, but no payment of its amount paid it.")
	}
	return err
}

// checkPayments finds the order of each payment that is no refund.
func (a *audit) checkPayments(ctx context.Context) error {
	const paying = ` FROM payments FORCE INDEX (by_refund) WHERE refund = 'none' AND sale_number = ?`
	var count int64
	err := a.tx.QueryRowContext(ctx, `SELECT COUNT(*)`+paying, a.Sale.Number).Scan(&count)
	// If each paid order has its payment and there are no more of those, none is lost.
	if err != nil || count == a.paid && a.kinds["unpaid_order"] == 0 {
		return err
	}
	var read database.Trip
	read.Query(func(rows *sql.Rows) error {
		var id, orderID string
		err := rows.Scan(&id, &orderID)
		a.found("lost_payment", orderID, "Payment %s paid no order and is no refund.", id)
		return err
	}, `SELECT id, order_id`+paying+`
		AND id NOT IN (SELECT payment_id FROM orders WHERE sale_number = ? AND status = 'paid')`,
		a.Sale.Number, a.Sale.Number)
	return read.Run(ctx, a.tx)
}
