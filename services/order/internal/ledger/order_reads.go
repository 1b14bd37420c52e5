package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"math"

	"github.com/seckill-go/seckill/internal/database"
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
func (l *Ledger) OrdersOf(ctx context.Context, saleID, buyer string) ([]*sale.Order, error) {
	orders, err := l.orderReads.Do(ctx, saleID, orderRead{buyer: buyer})
	return sale.InSequence(orders), err
}

func (l *Ledger) readOrderBatch(saleID string, calls []*batch.Call[orderRead, []*sale.Order]) error {
	ctx, cancel := context.WithTimeout(context.Background(), database.Timeout)
	defer cancel()
	var (
		needs  sale.Needs
		read   Trip
		orders []*sale.Order
	)
	for _, call := range calls {
		if call.In.buyer != "" {
			needs.Buyers = append(needs.Buyers, call.In.buyer)
		} else {
			needs.Seqs = append(needs.Seqs, call.In.seq)
		}
	}
	metrics.MySQLReads.WithLabelValues("orders").Inc()
	read.ReadOrders(saleID, needs.Buyers, needs.Seqs, &orders)
	if err := read.Run(ctx, l.DB); err != nil {
		return fmt.Errorf("read orders: %w", err)
	}
	answers := map[orderRead][]*sale.Order{}
	for _, order := range orders {
		bySeq, byBuyer := orderRead{seq: order.ID.Seq}, orderRead{buyer: order.Buyer}
		if answers[bySeq] == nil { // it may have been read both ways
			answers[bySeq] = []*sale.Order{order}
			answers[byBuyer] = append(answers[byBuyer], order)
		}
	}
	for _, call := range calls {
		call.Out = answers[call.In]
	}
	return nil
}

// OrderQuery selects a sale's orders. An empty Status or Buyer matches all.
type OrderQuery struct {
	Sale   string
	Status sale.Status
	Buyer  string
}

// Page implements Query, oldest first.
func (q OrderQuery) Page(
	ctx context.Context, in database.Session, after *sale.Order, limit int,
) ([]*sale.Order, error) {
	afterSeq := int64(math.MinInt64)
	if after != nil {
		afterSeq = after.ID.Seq
	}
	// Left to stale statistics, as just after a migration, MySQL sorts the whole sale for each page.
	index := "PRIMARY"
	if q.Buyer != "" {
		index = "by_buyer"
	}
	return database.Select(ctx, in, scanOrder, selectOrders+`FORCE INDEX (`+index+`) ON o.sale_number = s.number
		WHERE s.id = ? AND o.seq > ? AND (? OR o.status = ?) AND (? OR o.buyer = ?)
		ORDER BY o.seq
		LIMIT ?`, []byte(q.Sale), afterSeq, q.Status == "", string(q.Status), q.Buyer == "", []byte(q.Buyer), limit)
}

// EachBuyer calls found for each order of s from one sequence number to another, in order.
func (l *Ledger) EachBuyer(
	ctx context.Context, s *sale.Sale, first, last int64, found func(sale.OrderID, string),
) error {
	var read Trip
	read.Query(func(rows *sql.Rows) error {
		id, buyer := sale.OrderID{Sale: s.ID}, ""
		if err := rows.Scan(&id.Seq, database.Fixed(id.Nonce[:]), &buyer); err != nil {
			return err
		}
		found(id, buyer)
		return nil
	}, `SELECT seq, nonce, buyer
		FROM orders FORCE INDEX (PRIMARY)
		WHERE sale_number = ? AND seq BETWEEN ? AND ?
		ORDER BY seq`, s.Number, first, last)
	return read.Run(ctx, l.DB)
}
