package ledger

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const paymentColumns = `p.id, p.sale_number, p.order_id, p.amount, p.currency, p.reason, p.received_at`

func scanPayment(rows *sql.Rows) (p sale.Payment, err error) {
	err = rows.Scan(&p.ID, &p.SaleNumber, &p.OrderID, &p.Amount, &p.Currency, &p.Reason, &p.ReceivedAt)
	return p, err
}

// ReadPayments reads those of some payments that are recorded.
func (t *Trip) ReadPayments(ids []string, into *[]sale.Payment) {
	if len(ids) > 0 {
		t.Query(database.Append(into, scanPayment), `SELECT `+paymentColumns+`
			FROM payments p FORCE INDEX (PRIMARY)
			WHERE p.id IN (`+database.Marks(len(ids))+`)`, database.Opaque(ids)...)
	}
}

func (t *Trip) insertPayments(payments []sale.Payment) {
	if len(payments) == 0 {
		return
	}
	var values []any
	for _, p := range payments {
		refund := "none"
		if p.Reason != "" {
			refund = "due"
		}
		values = append(values, []byte(p.ID), p.SaleNumber, []byte(p.OrderID),
			p.Amount, []byte(p.Currency), string(p.Reason), refund, p.ReceivedAt)
	}
	t.Exec(`INSERT INTO payments (id, sale_number, order_id, amount, currency, reason, refund, received_at)
		VALUES `+database.Tuples(len(payments), values), values...)
}

// PaymentQuery selects payments. With no SaleNumber it covers every sale but
// drills, and the payments that name no sale.
type PaymentQuery struct {
	SaleNumber int64
	Refund     string // due or done
}

// Page implements Query, in order of sale number and payment id.
func (q PaymentQuery) Page(
	ctx context.Context, in database.Session, after sale.Payment, limit int,
) ([]sale.Payment, error) {
	allSales := q.SaleNumber == 0
	return database.Select(ctx, in, scanPayment, `SELECT `+paymentColumns+`
		FROM payments p FORCE INDEX (by_refund) LEFT JOIN sales s ON s.number = p.sale_number
		WHERE p.refund = ? AND (p.sale_number > ? OR p.sale_number = ? AND p.id > ?)
			AND (? OR p.sale_number = ?) AND (? OR s.drill IS NOT TRUE)
		ORDER BY p.sale_number, p.id
		LIMIT ?`, q.Refund, after.SaleNumber, after.SaleNumber,
		[]byte(after.ID), allSales, q.SaleNumber, !allSales, limit)
}

// MarkRefunded takes a refund off the list, and logs that once. It touches no
// stock, so it needs no sale's lock.
func (l *Ledger) MarkRefunded(
	ctx context.Context, paymentID string, describe func(saleID string, refund sale.Payment) Change,
) (sale.Payment, error) {
	var (
		read   Trip
		due    bool
		saleID sql.NullString
		found  []sale.Payment
	)
	read.Query(func(rows *sql.Rows) error { return rows.Scan(&due, &saleID) },
		`SELECT refund = 'due', (SELECT id FROM sales WHERE number = sale_number)
		FROM payments
		WHERE id = ? FOR UPDATE`, []byte(paymentID)) // so that it is logged once
	read.ReadPayments([]string{paymentID}, &found)
	if err := l.DB.ReadThenWrite(ctx, &read.Trip, func(t *database.Trip) {
		if due {
			t.Exec(`UPDATE payments SET refund = 'done' WHERE id = ?`, []byte(paymentID))
			describe(saleID.String, found[0]).insert(t)
		}
	}); err != nil {
		return sale.Payment{}, fmt.Errorf("mark refunded: %w", err)
	}
	if len(found) == 0 || found[0].Reason == "" {
		return sale.Payment{}, sale.Refuse(sale.RefundNotFound, "No refund was due for this payment_id.")
	}
	return found[0], nil
}
