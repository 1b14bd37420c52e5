package ledger

import (
	"database/sql"
	"time"

	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const orderColumns = `seq, nonce, buyer, idempotency_key, sku, quantity, amount, status,
	created_at, expires_at, grace_us, buyer_limit, payment_id, paid_at, metadata`

// appendOrder scans orderColumns. The orders lack what complete adds.
func appendOrder(into *[]*sale.Order) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		var (
			o               sale.Order
			nonce, metadata []byte
			paymentID       sql.NullString
			paidAt          sql.NullTime
		)
		err := rows.Scan(&o.ID.Seq, &nonce, &o.Buyer, &o.Key, &o.SKU, &o.Quantity, &o.Amount, &o.Status,
			&o.CreatedAt, &o.ExpiresAt, micros[time.Duration]{&o.Grace}, &o.Cap, &paymentID, &paidAt, &metadata)
		copy(o.ID.Nonce[:], nonce)
		o.PaymentID, o.PaidAt, o.Metadata = paymentID.String, paidAt.Time, metadata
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
		t.query(appendOrder(into), `SELECT `+orderColumns+`
			FROM orders FORCE INDEX (by_buyer)
			WHERE buyer IN (`+marks(len(buyers))+`) AND sale = ?`, append(opaque(buyers), []byte(saleID))...)
	}
	if len(seqs) > 0 {
		t.query(appendOrder(into), `SELECT `+orderColumns+`
			FROM orders FORCE INDEX (PRIMARY)
			WHERE seq IN (`+marks(len(seqs))+`) AND sale = ?`, append(numbers(seqs), []byte(saleID))...)
	}
}

func (t *trip) insertOrders(s *sale.Sale, orders []*sale.Order) { t.writeOrders(s, orders, "") }

// endOrders updates by collision, as updateItems does.
func (t *trip) endOrders(s *sale.Sale, orders []*sale.Order) {
	t.writeOrders(s, orders, ` ON DUPLICATE KEY UPDATE
		status = VALUES(status), expires_at = VALUES(expires_at), payment_id = VALUES(payment_id), paid_at = VALUES(paid_at)`)
}

func (t *trip) writeOrders(s *sale.Sale, orders []*sale.Order, onCollision string) {
	if len(orders) == 0 {
		return
	}
	values := make([]any, 0, 16*len(orders))
	for _, o := range orders {
		expiresAt := o.ExpiresAt
		if o.Status == sale.Pending {
			expiresAt = expiresAt.Add(-s.Extension)
		}
		var paymentID []byte // nil is NULL
		if o.PaymentID != "" {
			paymentID = []byte(o.PaymentID)
		}
		values = append(values, s.ID, o.ID.Seq, o.ID.Nonce[:], []byte(o.Buyer), []byte(o.Key), []byte(o.SKU), o.Quantity, o.Amount, string(o.Status),
			o.CreatedAt, expiresAt, o.Grace.Microseconds(), o.Cap, paymentID, nullIfZero(o.PaidAt), []byte(o.Metadata))
	}
	t.exec(`INSERT INTO orders (sale, `+orderColumns+`) VALUES `+tuples(len(orders), values)+onCollision, values...)
}
