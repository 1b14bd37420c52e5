package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func appendPayment(into *[]sale.Payment) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		var p sale.Payment
		err := rows.Scan(&p.ID, &p.Sale, &p.OrderID, &p.Amount, &p.Currency, &p.Reason, &p.ReceivedAt)
		*into = append(*into, p)
		return err
	}
}

func (t *trip) readPayments(ids []string, into *[]sale.Payment) {
	if len(ids) > 0 {
		t.Query(appendPayment(into), `SELECT id, sale, order_id, amount, currency, reason, received_at
			FROM payments FORCE INDEX (PRIMARY)
			WHERE id IN (`+database.Marks(len(ids))+`)`, database.Opaque(ids)...)
	}
}

func (t *trip) insertPayments(payments []sale.Payment) {
	if len(payments) == 0 {
		return
	}
	var values []any
	for _, p := range payments {
		refund := "none"
		if p.Reason != "" {
			refund = "due"
		}
		values = append(values, []byte(p.ID), p.Sale, []byte(p.OrderID), p.Amount, []byte(p.Currency), string(p.Reason), refund, p.ReceivedAt)
	}
	t.Exec(`INSERT INTO payments (id, sale, order_id, amount, currency, reason, refund, received_at)
		VALUES `+database.Tuples(len(payments), values), values...)
}

// RefundsDue reads a page of the refunds still due, in order of sale and payment id.
// With no saleID it covers every sale but drills, and payments that name no sale.
func (l *Ledger) RefundsDue(ctx context.Context, saleID, afterSale, afterID string, limit int) (refunds []sale.Payment, err error) {
	var t trip
	t.Query(appendPayment(&refunds), `SELECT p.id, p.sale, p.order_id, p.amount, p.currency, p.reason, p.received_at
		FROM payments p FORCE INDEX (by_refund) LEFT JOIN sales s ON s.id = p.sale
		WHERE p.refund = 'due' AND (p.sale > ? OR p.sale = ? AND p.id > ?) AND (? OR p.sale = ?) AND (? OR s.drill IS NOT TRUE)
		ORDER BY p.sale, p.id
		LIMIT ?`, []byte(afterSale), []byte(afterSale), []byte(afterID), saleID == "", []byte(saleID), saleID != "", limit)
	if err := t.Run(ctx, l.db); err != nil {
		return nil, fmt.Errorf("list refunds: %w", err)
	}
	return refunds, nil
}

// MarkRefunded takes a refund off the list. It touches no stock, so it needs no sale's lock.
func (l *Ledger) MarkRefunded(ctx context.Context, paymentID string) (sale.Payment, error) {
	var (
		read  trip
		due   []bool
		found []sale.Payment
	)
	read.Query(database.AppendColumn(&due), `SELECT refund = 'due' FROM payments WHERE id = ? FOR UPDATE`, []byte(paymentID)) // so that it is recorded once
	read.readPayments([]string{paymentID}, &found)
	if err := l.db.ReadThenWrite(ctx, &read.Trip, func(t *database.Trip) {
		if slices.Contains(due, true) {
			t.Exec(`UPDATE payments SET refund = 'done' WHERE id = ?`, []byte(paymentID))
			insertChanges(t, sale.NewChange("refund.done", found[0].Sale, found[0]))
		}
	}); err != nil {
		return sale.Payment{}, fmt.Errorf("mark refunded: %w", err)
	}
	if len(found) == 0 || found[0].Reason == "" {
		return sale.Payment{}, sale.Refuse(sale.RefundNotFound, "No refund was due for this payment_id.")
	}
	return found[0], nil
}
