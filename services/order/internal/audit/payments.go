package audit

import (
	"context"

	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// checkPaidOrders finds the payment of each order that was paid for.
func (a *audit) checkPaidOrders(ctx context.Context, orders []*sale.Order) error {
	var (
		paid     []*sale.Order
		ids      []string
		read     ledger.Trip
		payments []sale.Payment
	)
	for _, order := range orders {
		if order.Status == sale.Paid && order.Amount > 0 {
			paid, ids = append(paid, order), append(ids, order.PaymentID)
		}
	}
	read.ReadPayments(ids, &payments)
	if err := read.Run(ctx, a.tx); err != nil {
		return err
	}
	paying := map[sale.Pay]bool{}
	for _, payment := range payments {
		paying[payment.Pay] = payment.Reason == "" && payment.SaleNumber == a.Sale.Number
	}
	for _, order := range paid {
		if paying[sale.Pay{ID: order.PaymentID, OrderID: order.ID.String(), Amount: order.Amount, Currency: order.Currency}] {
			a.paid++
		} else {
			a.found("unpaid_order", order.ID.String(), "The order is paid, but no payment of its amount paid it.")
		}
	}
	return nil
}

// checkPayments finds the order of each payment that is no refund.
func (a *audit) checkPayments(ctx context.Context, l *ledger.Ledger) error {
	var count int64
	err := a.tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM payments FORCE INDEX (by_refund)
		WHERE refund = 'none' AND sale_number = ?`, a.Sale.Number).Scan(&count)
	if err != nil || count == a.paid { // all of them have been met already
		return err
	}
	query := ledger.PaymentQuery{SaleNumber: a.Sale.Number, Refund: "none"}
	return ledger.Walk(ctx, l, a.tx, query, func(payments []sale.Payment) error {
		var (
			seqs   []int64
			read   ledger.Trip
			orders []*sale.Order
		)
		for _, payment := range payments {
			id, _ := sale.ParseOrderID(payment.OrderID)
			seqs = append(seqs, id.Seq)
		}
		read.ReadOrders(a.Sale.ID, nil, seqs, &orders)
		err := read.Run(ctx, a.tx)
		used := map[string]bool{}
		for _, order := range orders {
			used[order.PaymentID] = order.Status == sale.Paid
		}
		for _, payment := range payments {
			if !used[payment.ID] {
				a.found("lost_payment", payment.OrderID, "Payment %s paid no order and is no refund.", payment.ID)
			}
		}
		return err
	})
}
