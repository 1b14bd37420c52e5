package ledger

import (
	"database/sql"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const orderColumns = `seq, nonce, buyer, idempotency_key, sku, quantity, amount, status,
	created_at, expires_at, grace_us, buyer_limit, payment_id, ended_at, version, metadata`

// appendOrder scans orderColumns. The orders lack what complete adds.
func appendOrder(into *[]*sale.Order) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		var (
			o        sale.Order
			metadata []byte
			endedAt  sql.NullTime
		)
		err := rows.Scan(&o.ID.Seq, asNonce{&o.ID.Nonce}, &o.Buyer, &o.Key, &o.SKU, &o.Quantity, &o.Amount, &o.Status,
			&o.CreatedAt, &o.ExpiresAt, micros{&o.Grace}, &o.Cap, &o.PaymentID, &endedAt, &o.Version, &metadata)
		o.EndedAt, o.Metadata = endedAt.Time, metadata
		if o.Amount == 0 {
			o.EndedAt = o.CreatedAt
		}
		if o.Status == sale.Paid {
			o.PaidAt = o.EndedAt
		}
		*into = append(*into, &o)
		return err
	}
}

// complete adds to stored orders what is kept once, on their sale.
func complete(orders []*sale.Order, s *sale.Sale) {
	for _, o := range orders {
		o.ID.Sale, o.Sale, o.Currency = s.ID, s.ID, s.Currency
		if o.Status == sale.Pending {
			o.ExpiresAt = o.ExpiresAt.Add(s.Extension)
		}
	}
}

// readOrders reads the orders of some buyers, and some by sequence. The indexes
// are forced because, for long lists, the optimiser likes to scan the whole sale.
func (t *trip) readOrders(saleID string, buyers []string, seqs []int64, into *[]*sale.Order) {
	if len(buyers) > 0 {
		t.Query(appendOrder(into), `SELECT `+orderColumns+`
			FROM orders FORCE INDEX (by_buyer)
			WHERE buyer IN (`+database.Marks(len(buyers))+`) AND sale = ?`, append(database.Opaque(buyers), []byte(saleID))...)
	}
	if len(seqs) > 0 {
		t.Query(appendOrder(into), `SELECT `+orderColumns+`
			FROM orders FORCE INDEX (PRIMARY)
			WHERE seq IN (`+database.Marks(len(seqs))+`) AND sale = ?`, append(database.Numbers(seqs), []byte(saleID))...)
	}
}

const placedColumns = `sale, seq, nonce, buyer, idempotency_key, sku, quantity, amount, status,
	created_at, expires_at, grace_us, buyer_limit, version, metadata`

// appendPlaced appends an order's placedColumns.
func appendPlaced(values []any, s *sale.Sale, o *sale.Order) []any {
	expiresAt := o.ExpiresAt
	if o.Status == sale.Pending {
		expiresAt = expiresAt.Add(-s.Extension)
	}
	return append(values, s.ID, o.ID.Seq, o.ID.Nonce[:], []byte(o.Buyer), []byte(o.Key), o.SKU, o.Quantity, o.Amount, string(o.Status),
		o.CreatedAt, expiresAt, o.Grace.Microseconds(), o.Cap, o.Version, []byte(o.Metadata))
}

func (t *trip) insertOrders(s *sale.Sale, orders []*sale.Order) {
	if len(orders) == 0 {
		return
	}
	values := make([]any, 0, 15*len(orders))
	for _, o := range orders {
		values = appendPlaced(values, s, o)
	}
	t.Exec(`INSERT INTO orders (`+placedColumns+`) VALUES `+database.Tuples(len(orders), values), values...)
}

// endOrders is an insert that always collides, which is how one statement gives
// each of many rows its own values.
func (t *trip) endOrders(s *sale.Sale, orders []*sale.Order) {
	if len(orders) == 0 {
		return
	}
	var values []any
	for _, o := range orders {
		values = append(appendPlaced(values, s, o), []byte(o.PaymentID), o.EndedAt)
	}
	t.Exec(`INSERT INTO orders (`+placedColumns+`, payment_id, ended_at)
		VALUES `+database.Tuples(len(orders), values)+`
		ON DUPLICATE KEY UPDATE status = VALUES(status), expires_at = VALUES(expires_at),
			payment_id = VALUES(payment_id), ended_at = VALUES(ended_at), version = VALUES(version)`, values...)
}
