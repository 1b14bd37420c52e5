package ledger

import (
	"database/sql"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func (t *Trip) readAdjustments(saleID string, keys []string, into *[]sale.Adjustment) {
	if len(keys) == 0 {
		return
	}
	t.Query(database.Append(into, func(rows *sql.Rows) (a sale.Adjustment, err error) {
		err = rows.Scan(&a.Key, &a.SKU, &a.Quantity, database.Micros(&a.By))
		return a, err
	}), `SELECT a.idempotency_key, a.sku, a.quantity, a.extend_us
		FROM sales s JOIN adjustments a ON a.sale_number = s.number
		WHERE a.idempotency_key IN (`+database.Marks(len(keys))+`) AND s.id = ?`,
		append(database.Opaque(keys), []byte(saleID))...)
}

func (t *Trip) insertAdjustments(s *sale.Sale, adjustments []sale.Adjustment) {
	for _, a := range adjustments {
		t.Exec(`INSERT INTO adjustments (sale_number, idempotency_key, sku, quantity, extend_us)
			VALUES (?, ?, ?, ?, ?)`, s.Number, []byte(a.Key), []byte(a.SKU), a.Quantity, a.By.Microseconds())
	}
}
