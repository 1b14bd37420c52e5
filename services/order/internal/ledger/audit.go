package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// maxProblems bounds each kind of problem that an audit lists.
const maxProblems = 100

// Problem is one finding of an audit.
type Problem struct {
	Kind    string `json:"kind"`
	Detail  string `json:"detail"`
	OrderID string `json:"order_id,omitzero"`
}

// orderID is sale.OrderID's text, in SQL.
const orderID = `CONCAT(o.sale, '.', o.seq, '.', LOWER(HEX(o.nonce)))`

// Audit recomputes a sale from its rows, in one consistent read that locks
// nothing. Each check is a query for a detail and, if it concerns one, an order.
func (l *Ledger) Audit(ctx context.Context, saleID string) ([]Problem, error) {
	promptly, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if _, err := l.Snapshot(promptly, saleID); err != nil {
		return nil, err
	}
	var t trip
	problems := []Problem{}
	check := func(kind, query string, args ...any) {
		t.query(func(rows *sql.Rows) error {
			problem := Problem{Kind: kind}
			err := rows.Scan(&problem.Detail, &problem.OrderID)
			problems = append(problems, problem)
			return err
		}, query+` LIMIT ?`, append(args, maxProblems)...)
	}

	check("counters", `SELECT CONCAT('Item ', i.sku, ' has stock ', i.stock, ', available ', i.available, ', held ', i.held, ' and sold ', i.sold,
			'; its orders hold ', COALESCE(o.held, 0), ' and bought ', COALESCE(o.sold, 0), '.'), ''
		FROM items i LEFT JOIN (
			SELECT sku, SUM(IF(status = 'pending', quantity, 0)) held, SUM(IF(status = 'paid', quantity, 0)) sold
			FROM orders WHERE sale = ? GROUP BY sku) o ON o.sku = i.sku
		WHERE i.sale = ? AND (i.held <> COALESCE(o.held, 0) OR i.sold <> COALESCE(o.sold, 0) OR i.available < 0 OR i.stock <> i.available + i.held + i.sold)`,
		saleID, saleID)
	check("sequence", `SELECT CONCAT('The sale has placed ', s.last_seq, ' orders, and ', o.stored_orders, ' are stored.'), ''
		FROM sales s, (SELECT COUNT(*) stored_orders FROM orders WHERE sale = ?) o
		WHERE s.id = ? AND s.last_seq <> o.stored_orders`, saleID, saleID)
	check("damaged_order", `SELECT 'The order does not match an item and its price.', `+orderID+`
		FROM orders o LEFT JOIN items i ON i.sale = o.sale AND i.sku = o.sku
		WHERE o.sale = ? AND (i.sku IS NULL OR o.quantity < 1 OR o.amount <> CAST(o.quantity AS DECIMAL(20)) * i.price)`, saleID)
	// The cap may have been lowered since, so each order carries the one it was bought under.
	check("over_limit", `SELECT CONCAT('Buyer ', buyer, ' has ', SUM(quantity), ' units under a limit of ', MAX(buyer_limit), '.'), ''
		FROM orders FORCE INDEX (by_buyer)
		WHERE sale = ? AND status IN ('pending', 'paid')
		GROUP BY buyer HAVING SUM(quantity) > MAX(buyer_limit)`, saleID)
	check("repeated_key", `SELECT CONCAT('Buyer ', buyer, ' has several orders for one Idempotency-Key.'), ''
		FROM orders FORCE INDEX (by_buyer)
		WHERE sale = ? AND idempotency_key <> ''
		GROUP BY buyer HAVING COUNT(*) > COUNT(DISTINCT idempotency_key)`, saleID)
	check("unpaid_order", `SELECT 'The order is paid, but no payment of its amount paid it.', `+orderID+`
		FROM orders o LEFT JOIN payments p ON p.id = o.payment_id
		WHERE o.sale = ? AND o.status = 'paid' AND o.amount > 0
			AND (p.id IS NULL OR p.reason <> '' OR p.amount <> o.amount OR p.order_id <> `+orderID+`)`, saleID)
	check("lost_payment", `SELECT CONCAT('Payment ', p.id, ' paid no order and is no refund.'), p.order_id
		FROM payments p LEFT JOIN orders o
			ON o.sale = p.sale AND o.seq = CAST(SUBSTRING_INDEX(SUBSTRING_INDEX(p.order_id, '.', 2), '.', -1) AS SIGNED)
		WHERE p.sale = ? AND p.reason = '' AND NOT (o.status <=> 'paid' AND o.payment_id <=> p.id)`, saleID)
	check("overdue", `SELECT 'The order is pending more than 5 s after it should have expired.', `+orderID+`
		FROM orders o JOIN sales s ON s.id = o.sale
		WHERE o.sale = ? AND o.status = 'pending'
			AND GREATEST(o.expires_at + INTERVAL s.extension_us MICROSECOND, (SELECT `+resumedAt+` FROM heartbeat))
				+ INTERVAL o.grace_us MICROSECOND < ?`, saleID, l.Now().Add(-5*time.Second))

	tx, err := l.plain.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return nil, fmt.Errorf("audit: %w", err)
	}
	defer tx.Rollback() //nolint:errcheck // it wrote nothing
	if err := t.run(ctx, tx); err != nil {
		return nil, fmt.Errorf("audit: %w", err)
	}
	return problems, nil
}
