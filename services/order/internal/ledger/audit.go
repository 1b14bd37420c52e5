package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	// maxProblems bounds each kind of problem that an audit lists.
	maxProblems = 100
	// auditSpan is how many orders an audit reads at a time.
	auditSpan = 20_000
)

// Problem is one finding of an audit.
type Problem struct {
	Kind    string `json:"kind"`
	Detail  string `json:"detail"`
	OrderID string `json:"order_id,omitzero"`
}

// orderID is sale.OrderID's text, in SQL.
const orderID = `CONCAT(o.sale, '.', o.seq, '.', LOWER(HEX(o.nonce)))`

// audit is one under way.
type audit struct {
	trip     // the next to be sent
	sale     *sale.Sale
	problems []Problem
	kinds    map[string]int

	orders, paid int64
	held, sold   map[string]int64 // by SKU
	buyers       []boughtBy
}

// Audit recomputes a sale from its rows, in one consistent read that locks nothing.
func (l *Ledger) Audit(ctx context.Context, saleID string) ([]Problem, error) {
	promptly, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if _, err := l.Snapshot(promptly, saleID); err != nil {
		return nil, err
	}
	a := &audit{kinds: map[string]int{}, held: map[string]int64{}, sold: map[string]int64{}}
	if err := l.runAudit(ctx, a, saleID); err != nil {
		return nil, fmt.Errorf("audit: %w", err)
	}
	return a.problems, nil
}

func (l *Ledger) runAudit(ctx context.Context, a *audit, saleID string) error {
	tx, err := l.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it wrote nothing
	send := func() error {
		defer l.GiveWay(ctx, time.Now())
		defer func() { a.trip = trip{} }()
		return a.Run(ctx, tx)
	}

	var (
		began   Snapshot
		resumed time.Time
		paying  []int64
	)
	a.readSales(began.keep, "WHERE id = ?", saleID)
	a.readResumed(&resumed)
	a.Query(database.AppendColumn(&paying), `SELECT COUNT(*) FROM payments FORCE INDEX (by_refund) WHERE refund = 'none' AND sale = ?`, saleID)
	if err := send(); err != nil {
		return err
	}
	a.sale = began.Sale
	// The first span and the last are open-ended, so that no row can hide.
	for first, last := int64(math.MinInt64), int64(auditSpan); ; first, last = last+1, last+auditSpan {
		if last >= a.sale.LastSeq {
			last = math.MaxInt64
		}
		a.checkOrders(first, last, resumed, began.Now)
		a.noteBuyers(first, last)
		if err := send(); err != nil {
			return err
		}
		if last == math.MaxInt64 {
			break
		}
	}
	for _, seqs := range a.repeats() {
		var orders []*sale.Order
		a.readOrders(saleID, nil, seqs, &orders)
		if err := send(); err != nil {
			return err
		}
		a.checkBuyers(orders)
	}
	a.checkCounters()
	// If each paid order has its payment and there are no more of those, none is lost.
	if paying[0] != a.paid || a.kinds["unpaid_order"] > 0 {
		a.checkPayments()
		return send()
	}
	return nil
}

func (a *audit) found(problem Problem) {
	if a.kinds[problem.Kind]++; a.kinds[problem.Kind] <= maxProblems {
		a.problems = append(a.problems, problem)
	}
}

// check adds a query for the details of problems and, where they concern one, their orders.
func (a *audit) check(kind, query string, args ...any) {
	a.Query(func(rows *sql.Rows) error {
		problem := Problem{Kind: kind}
		err := rows.Scan(&problem.Detail, &problem.OrderID)
		a.found(problem)
		return err
	}, query+` LIMIT ?`, append(args, maxProblems)...)
}

func (a *audit) checkOrders(first, last int64, resumed, now time.Time) {
	// Orders that are alike are counted together, and one speaks for them.
	a.Query(a.tally, `SELECT o.sku, o.quantity, o.amount, o.status, o.buyer_limit, `+orderID+`, alike.orders
		FROM (SELECT MIN(seq) AS seq, COUNT(*) AS orders
			FROM orders FORCE INDEX (PRIMARY)
			WHERE sale = ? AND seq BETWEEN ? AND ?
			GROUP BY sku, quantity, amount, status, buyer_limit) alike
		STRAIGHT_JOIN orders o FORCE INDEX (PRIMARY) ON o.sale = ? AND o.seq = alike.seq`, a.sale.ID, first, last, a.sale.ID)
	a.check("unpaid_order", `SELECT 'The order is paid, but no payment of its amount paid it.', `+orderID+`
		FROM orders o FORCE INDEX (PRIMARY) LEFT JOIN payments p FORCE INDEX (PRIMARY) ON p.id = o.payment_id
		WHERE o.sale = ? AND o.seq BETWEEN ? AND ? AND o.status = 'paid' AND o.amount > 0
			AND (p.id IS NULL OR p.refund <> 'none' OR p.reason <> '' OR p.sale <> o.sale OR p.amount <> o.amount OR p.order_id <> `+orderID+`)`, a.sale.ID, first, last)
	// The first test of the deadline is only to spare most rows the second.
	limit := now.Add(-5 * time.Second)
	a.check("overdue", `SELECT 'The order is pending more than 5 s after it should have expired.', `+orderID+`
		FROM orders o FORCE INDEX (PRIMARY)
		WHERE sale = ? AND seq BETWEEN ? AND ? AND status = 'pending' AND expires_at < ?
			AND GREATEST(expires_at + INTERVAL ? MICROSECOND, CAST(? AS DATETIME(6))) + INTERVAL grace_us MICROSECOND < ?`,
		a.sale.ID, first, last, limit, a.sale.Extension.Microseconds(), resumed, limit)
}

func (a *audit) tally(rows *sql.Rows) error {
	var (
		like   sale.Order
		id     string
		orders int64
	)
	if err := rows.Scan(&like.SKU, &like.Quantity, &like.Amount, &like.Status, &like.Cap, &id, &orders); err != nil {
		return err
	}
	if item, err := a.sale.Item(like.SKU); err != nil || !item.Matches(&like) {
		a.found(Problem{"damaged_order", fmt.Sprintf("The order matches no item and price (%d such nearby).", orders), id})
	} else if like.Quantity > like.Cap {
		a.found(Problem{"over_limit", fmt.Sprintf("The order is for %d units under a limit of %d.", like.Quantity, like.Cap), id})
	}
	if a.orders += orders; like.Status == sale.Pending {
		a.held[like.SKU] += orders * like.Quantity
	} else if like.Status == sale.Paid {
		a.sold[like.SKU] += orders * like.Quantity
	}
	if like.Status == sale.Paid && like.Amount > 0 {
		a.paid += orders
	}
	return nil
}

func (a *audit) checkPayments() {
	a.check("lost_payment", `SELECT CONCAT('Payment ', p.id, ' paid no order and is no refund.'), p.order_id
		FROM payments p FORCE INDEX (by_refund) LEFT JOIN orders o FORCE INDEX (PRIMARY)
			ON o.sale = p.sale AND o.seq = CAST(SUBSTRING_INDEX(SUBSTRING_INDEX(p.order_id, '.', 2), '.', -1) AS SIGNED)
		WHERE p.refund = 'none' AND p.sale = ? AND NOT (o.status <=> 'paid' AND o.payment_id <=> p.id)`, a.sale.ID)
}

func (a *audit) checkCounters() {
	for _, item := range a.sale.Items {
		held, sold := a.held[item.SKU], a.sold[item.SKU]
		if item.Held != held || item.Sold != sold || item.Available < 0 || item.Stock != item.Available+item.Held+item.Sold {
			a.found(Problem{Kind: "counters", Detail: fmt.Sprintf(
				"Item %q has stock %d, available %d, held %d and sold %d; its orders hold %d and bought %d.",
				item.SKU, item.Stock, item.Available, item.Held, item.Sold, held, sold)})
		}
	}
	if a.orders != a.sale.LastSeq {
		a.found(Problem{Kind: "sequence", Detail: fmt.Sprintf("The sale has placed %d orders, and %d are stored.", a.sale.LastSeq, a.orders)})
	}
}
