package ledger

import (
	"database/sql"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func (t *trip) readAdjustments(saleID string, keys []string, into *[]sale.Adjustment) {
	if len(keys) == 0 {
		return
	}
	t.Query(func(rows *sql.Rows) error {
		var a sale.Adjustment
		err := rows.Scan(&a.Key, &a.SKU, &a.Quantity, micros{&a.By})
		*into = append(*into, a)
		return err
	}, `SELECT idempotency_key, sku, quantity, extend_us
		FROM adjustments
		WHERE idempotency_key IN (`+database.Marks(len(keys))+`) AND sale = ?`, append(database.Opaque(keys), []byte(saleID))...)
}

func (t *trip) insertAdjustments(s *sale.Sale, adjustments []sale.Adjustment) {
	for _, a := range adjustments {
		t.Exec(`INSERT INTO adjustments (sale, idempotency_key, sku, quantity, extend_us) VALUES (?, ?, ?, ?, ?)`,
			s.ID, []byte(a.Key), []byte(a.SKU), a.Quantity, a.By.Microseconds())
	}
}
