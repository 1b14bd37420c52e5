package ledger

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/seckill-go/seckill/services/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func appendPayment(into *[]sale.Payment) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		var p sale.Payment
		err := rows.Scan(&p.ID, &p.OrderID, &p.Amount, &p.Currency, &p.Reason, &p.ReceivedAt)
		*into = append(*into, p)
		return err
	}
}

func (t *trip) readPayments(ids []string, into *[]sale.Payment) {
	if len(ids) > 0 {
		t.Query(appendPayment(into), `SELECT id, order_id, amount, currency, reason, received_at
			FROM payments FORCE INDEX (PRIMARY)
			WHERE id IN (`+database.Marks(len(ids))+`)`, database.Opaque(ids)...)
	}
}

// insertPayments takes a nil sale for payments that name none.
func (t *trip) insertPayments(s *sale.Sale, payments []sale.Payment) {
	if len(payments) == 0 {
		return
	}
	saleID := ""
	if s != nil {
		saleID = s.ID
	}
	var values []any
	for _, p := range payments {
		values = append(values, []byte(p.ID), saleID, []byte(p.OrderID), p.Amount, []byte(p.Currency), string(p.Reason), p.Reason != "", p.ReceivedAt)
	}
	t.Exec(`INSERT INTO payments (id, sale, order_id, amount, currency, reason, refund_due, received_at)
		VALUES `+database.Tuples(len(payments), values), values...)
}

// RefundsDue reads a page of the refunds still due, in order of payment id. With
// no saleID it covers every sale but drills, and payments that name no sale.
func (l *Ledger) RefundsDue(ctx context.Context, saleID, afterID string, limit int) ([]sale.Payment, error) {
	refunds := []sale.Payment{}
	var t trip
	t.Query(appendPayment(&refunds), `SELECT p.id, p.order_id, p.amount, p.currency, p.reason, p.received_at
		FROM payments p FORCE INDEX (by_refund) LEFT JOIN sales s ON s.id = p.sale
		WHERE p.refund_due = TRUE AND p.id > ? AND IF(?, s.drill IS NOT TRUE, p.sale = ?)
		ORDER BY p.id
		LIMIT ?`, []byte(afterID), saleID == "", []byte(saleID), limit)
	if err := t.Run(ctx, l.db); err != nil {
		return nil, fmt.Errorf("list refunds: %w", err)
	}
	return refunds, nil
}

// MarkRefunded takes a refund off the list. It touches no stock, so it needs no sale's lock.
func (l *Ledger) MarkRefunded(ctx context.Context, paymentID string) (sale.Payment, error) {
	var (
		t     trip
		found []sale.Payment
	)
	t.Exec(`UPDATE payments SET refund_due = FALSE WHERE id = ?`, []byte(paymentID))
	t.readPayments([]string{paymentID}, &found)
	if err := t.Run(ctx, l.db); err != nil {
		return sale.Payment{}, fmt.Errorf("mark refunded: %w", err)
	}
	if len(found) == 0 || found[0].Reason == "" {
		return sale.Payment{}, sale.Refuse(sale.RefundNotFound, "No refund was due for this payment_id.")
	}
	return found[0], nil
}
