package ledger

import (
	"database/sql"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// selectOrders finds the sale first, so that MySQL knows its number when it plans the rest.
const selectOrders = `SELECT s.id, s.currency, s.extension_us,
		o.seq, o.nonce, o.buyer, o.idempotency_key, o.sku, o.quantity, o.unit_price, o.amount, o.status,
		o.created_at, o.expires_at, o.grace_us, o.buyer_limit, o.metadata,
		o.ended_at, o.ended_by, o.version, o.payment_id
	FROM sales s JOIN orders o `

func scanOrder(rows *sql.Rows) (*sale.Order, error) {
	var (
		o         sale.Order
		extension time.Duration
		endedAt   sql.NullTime
	)
	err := rows.Scan(&o.ID.Sale, &o.Currency, database.Micros(&extension),
		&o.ID.Seq, database.Fixed(o.ID.Nonce[:]), &o.Buyer, &o.Key, &o.SKU, &o.Quantity, &o.UnitPrice, &o.Amount,
		&o.Status, &o.CreatedAt, &o.ExpiresAt, database.Micros(&o.Grace), &o.Cap, &o.Metadata,
		&endedAt, &o.EndedBy, &o.Version, &o.PaymentID)
	o.EndedAt = endedAt.Time
	if o.Status == sale.Pending {
		o.ExpiresAt = o.ExpiresAt.Add(extension)
	}
	return &o, err
}

// ReadOrders reads the orders of some buyers, and some by sequence. The indexes
// are forced because, for long lists, the optimiser likes to scan the whole sale.
func (t *Trip) ReadOrders(saleID string, buyers []string, seqs []int64, into *[]*sale.Order) {
	if len(buyers) > 0 {
		t.Query(database.Append(into, scanOrder), selectOrders+`FORCE INDEX (by_buyer) ON o.sale_number = s.number
			WHERE o.buyer IN (`+database.Marks(len(buyers))+`) AND s.id = ?`,
			append(database.Opaque(buyers), []byte(saleID))...)
	}
	if len(seqs) > 0 {
		t.Query(database.Append(into, scanOrder), selectOrders+`FORCE INDEX (PRIMARY) ON o.sale_number = s.number
			WHERE o.seq IN (`+database.Marks(len(seqs))+`) AND s.id = ?`,
			append(database.Numbers(seqs), []byte(saleID))...)
	}
}

func (t *Trip) insertOrders(s *sale.Sale, orders []*sale.Order) { t.writeOrders(s, orders, "") }

// endOrders is an insert that always collides, which is how one statement gives
// each of many rows its own values.
func (t *Trip) endOrders(s *sale.Sale, orders []*sale.Order) {
	t.writeOrders(s, orders, ` ON DUPLICATE KEY UPDATE
		status = VALUES(status), expires_at = VALUES(expires_at), ended_at = VALUES(ended_at),
		ended_by = VALUES(ended_by), version = VALUES(version), payment_id = VALUES(payment_id)`)
}

func (t *Trip) writeOrders(s *sale.Sale, orders []*sale.Order, onDuplicate string) {
	if len(orders) == 0 {
		return
	}
	values := make([]any, 0, 19*len(orders))
	for _, o := range orders {
		expiresAt, endedAt := o.ExpiresAt, any(o.EndedAt)
		if o.Status == sale.Pending {
			expiresAt, endedAt = expiresAt.Add(-s.Extension), nil
		}
		values = append(values, s.Number, o.ID.Seq, o.ID.Nonce[:], []byte(o.Buyer), []byte(o.Key),
			[]byte(o.SKU), o.Quantity, o.UnitPrice, o.Amount, string(o.Status),
			o.CreatedAt, expiresAt, o.Grace.Microseconds(), o.Cap, o.Metadata,
			endedAt, string(o.EndedBy), o.Version, []byte(o.PaymentID))
	}
	t.Exec(`INSERT INTO orders (sale_number, seq, nonce, buyer, idempotency_key,
			sku, quantity, unit_price, amount, status,
			created_at, expires_at, grace_us, buyer_limit, metadata,
			ended_at, ended_by, version, payment_id)
		VALUES `+database.Tuples(len(orders), values)+onDuplicate, values...)
}
