package ledger

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// orderRead asks for a buyer's orders or, with no buyer, for one order.
type orderRead struct {
	buyer string
	seq   int64
}

// Order reads one order.
func (l *Ledger) Order(ctx context.Context, id sale.OrderID) (*sale.Order, error) {
	orders, err := l.orderReads.Do(ctx, id.Sale, orderRead{seq: id.Seq})
	if err != nil {
		return nil, err
	}
	if len(orders) == 0 || orders[0].ID != id {
		return nil, sale.ErrOrderNotFound
	}
	return orders[0], nil
}

// OrdersOf reads a buyer's orders in a sale, oldest first.
func (l *Ledger) OrdersOf(ctx context.Context, saleID, buyer string) ([]sale.Order, error) {
	orders, err := l.orderReads.Do(ctx, saleID, orderRead{buyer: buyer})
	return sale.InSequence(orders), err
}

func (l *Ledger) readOrderBatch(saleID string, calls []*batch.Call[orderRead, []*sale.Order]) error {
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	var needs sale.Needs
	for _, call := range calls {
		if call.In.buyer != "" {
			needs.Buyers = append(needs.Buyers, call.In.buyer)
		} else {
			needs.Seqs = append(needs.Seqs, call.In.seq)
		}
	}
	metrics.MySQLReads.WithLabelValues("orders").Inc()
	orders, _, err := l.readComplete(ctx, saleID, func(t *trip, into *[]*sale.Order) { t.readOrders(saleID, needs.Buyers, needs.Seqs, into) })
	answers := map[orderRead][]*sale.Order{}
	for _, order := range orders {
		if one, all := (orderRead{seq: order.ID.Seq}), (orderRead{buyer: order.Buyer}); answers[one] == nil {
			answers[one], answers[all] = []*sale.Order{order}, append(answers[all], order)
		}
	}
	for _, call := range calls {
		call.Out = answers[call.In]
	}
	return err
}

// OrderQuery selects a page of a sale's orders. An empty Status or Buyer matches all.
type OrderQuery struct {
	Status   sale.Status
	Buyer    string
	AfterSeq int64
	Limit    int
}

// Orders reads a page of a sale's orders, oldest first.
func (l *Ledger) Orders(ctx context.Context, saleID string, q OrderQuery) ([]sale.Order, error) {
	orders, found, err := l.readComplete(ctx, saleID, func(t *trip, into *[]*sale.Order) {
		t.Query(appendOrder(into), `SELECT `+orderColumns+`
			FROM orders
			WHERE sale = ? AND seq > ? AND (? OR status = ?) AND (? OR buyer = ?)
			ORDER BY seq
			LIMIT ?`, []byte(saleID), q.AfterSeq, q.Status == "", string(q.Status), q.Buyer == "", []byte(q.Buyer), q.Limit)
	})
	if err == nil && !found {
		err = sale.ErrSaleNotFound
	}
	return sale.InSequence(orders), err
}

// readComplete reads orders, and in the same round trip what complete needs of their sale.
func (l *Ledger) readComplete(ctx context.Context, saleID string, read func(*trip, *[]*sale.Order)) (orders []*sale.Order, saleFound bool, err error) {
	var (
		t trip
		s sale.Sale
	)
	read(&t, &orders)
	t.Query(func(rows *sql.Rows) error { return rows.Scan(&s.ID, &s.Currency, micros{&s.Extension}) },
		`SELECT id, currency, extension_us FROM sales WHERE id = ?`, []byte(saleID))
	if err := t.Run(ctx, l.db); err != nil {
		return nil, false, fmt.Errorf("read orders: %w", err)
	}
	complete(orders, &s)
	return orders, s.ID != "", nil
}
