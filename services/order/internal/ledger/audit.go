package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/seckill-go/seckill/services/order/internal/sale"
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
// nothing.
func (l *Ledger) Audit(ctx context.Context, saleID string) ([]Problem, error) {
	promptly, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if _, err := l.Snapshot(promptly, saleID); err != nil {
		return nil, err
	}
	var (
		t        trip
		problems []Problem
	)
	// A check is a query for details and, where they concern one, orders.
	check := func(kind, query string, args ...any) {
		t.Query(func(rows *sql.Rows) error {
			problem := Problem{Kind: kind}
			err := rows.Scan(&problem.Detail, &problem.OrderID)
			problems = append(problems, problem)
			return err
		}, query+` LIMIT ?`, append(args, maxProblems)...)
	}

	var now Snapshot
	t.readSales(now.keep, "WHERE id = ?", saleID)
	totals := t.readTotals(saleID)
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
		FROM payments p FORCE INDEX (by_refund) LEFT JOIN orders o
			ON o.sale = p.sale AND o.seq = CAST(SUBSTRING_INDEX(SUBSTRING_INDEX(p.order_id, '.', 2), '.', -1) AS SIGNED)
		WHERE p.refund = 'none' AND p.sale = ? AND NOT (o.status <=> 'paid' AND o.payment_id <=> p.id)`, saleID)
	check("overdue", `SELECT 'The order is pending more than 5 s after it should have expired.', `+orderID+`
		FROM orders o JOIN sales s ON s.id = o.sale
		WHERE o.sale = ? AND o.status = 'pending'
			AND GREATEST(o.expires_at + INTERVAL s.extension_us MICROSECOND, (SELECT `+resumedAt+` FROM heartbeat))
				+ INTERVAL o.grace_us MICROSECOND < ?`, saleID, l.Now().Add(-5*time.Second))

	tx, err := l.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return nil, fmt.Errorf("audit: %w", err)
	}
	defer tx.Rollback() //nolint:errcheck // it wrote nothing
	if err := t.Run(ctx, tx); err != nil {
		return nil, fmt.Errorf("audit: %w", err)
	}
	return append(recount(now.Sale, *totals), problems...), nil
}

// total is how many orders are like one of them.
type total struct {
	like    sale.Order
	orderID string
	orders  int64
}

func (t *trip) readTotals(saleID string) *[]total {
	totals := new([]total)
	t.Query(func(rows *sql.Rows) error {
		var group total
		err := rows.Scan(&group.like.SKU, &group.like.Quantity, &group.like.Amount, &group.like.Status, &group.orderID, &group.orders)
		*totals = append(*totals, group)
		return err
	}, `SELECT sku, quantity, amount, status, MIN(`+orderID+`), COUNT(*)
		FROM orders o FORCE INDEX (PRIMARY)
		WHERE sale = ?
		GROUP BY sku, quantity, amount, status`, saleID)
	return totals
}

// recount compares a sale's counters with its orders.
func recount(s *sale.Sale, totals []total) []Problem {
	problems := []Problem{}
	held, sold, orders := map[string]int64{}, map[string]int64{}, int64(0)
	for _, group := range totals {
		order := &group.like
		if item, err := s.Item(order.SKU); (err != nil || !item.Matches(order)) && len(problems) < maxProblems {
			problems = append(problems, Problem{"damaged_order", fmt.Sprintf("The order matches no item and price (%d such in all).", group.orders), group.orderID})
		}
		if orders += group.orders; order.Status == sale.Pending {
			held[order.SKU] += group.orders * order.Quantity
		} else if order.Status == sale.Paid {
			sold[order.SKU] += group.orders * order.Quantity
		}
	}
	for _, item := range s.Items {
		if item.Held != held[item.SKU] || item.Sold != sold[item.SKU] || item.Available < 0 || item.Stock != item.Available+item.Held+item.Sold {
			problems = append(problems, Problem{Kind: "counters", Detail: fmt.Sprintf(
				"Item %q has stock %d, available %d, held %d and sold %d; its orders hold %d and bought %d.",
				item.SKU, item.Stock, item.Available, item.Held, item.Sold, held[item.SKU], sold[item.SKU])})
		}
	}
	if orders != s.LastSeq {
		problems = append(problems, Problem{Kind: "sequence", Detail: fmt.Sprintf("The sale has placed %d orders, and %d are stored.", s.LastSeq, orders)})
	}
	return problems
}
