package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/services/order/internal/audit"
	"github.com/seckill-go/seckill/services/order/internal/ordertest"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestAuditFindsEachKindOfDamage(t *testing.T) {
	for damage, want := range map[string]string{
		"DO 0":                          "",
		"UPDATE sales SET held = '[1]'": "counters",
		"UPDATE sales SET last_seq = 4": "sequence",

		"DELETE FROM orders WHERE seq = 3":               "counters sequence",
		"UPDATE orders SET amount = 1 WHERE seq = 3":     "damaged_order",
		"UPDATE orders SET metadata = '{' WHERE seq = 3": "damaged_order",
		"UPDATE orders SET buyer_limit = 1":              "over_limit",
		"UPDATE orders SET idempotency_key = 'same'":     "repeated_key",
		"UPDATE orders SET expires_at = '2001-01-01'":    "overdue",
		"UPDATE orders SET status = 'pending'":           "counters lost_payment",
		"DELETE FROM payments":                           "unpaid_order",
		"UPDATE payments SET currency = 'EUR'":           "unpaid_order",
	} {
		t.Run(damage, func(t *testing.T) {
			t.Parallel()
			db := ordertest.New(t)
			db.Create("s", sale.Edit{PerBuyerLimit: new(int64(3))})
			for i := range 3 {
				buy := ordertest.Purchase("ann")
				buy.Key = fmt.Sprint(i)
				if order := db.Must("s", buy).Order; i == 0 {
					db.Must("s", ordertest.Payment("p", order))
				}
			}
			db.Must("s", sale.Edit{PerBuyerLimit: new(int64(1))}) // no damage: they were bought before
			db.Exec(damage)

			problems, err := audit.Run(t.Context(), db.Ledger, "s")
			servertest.Check(t, err)
			var kinds []string
			for _, problem := range problems {
				kinds = append(kinds, problem.Kind)
			}
			slices.Sort(kinds)
			servertest.Equal(t, "kinds", strings.Join(slices.Compact(kinds), " "), want)
		})
	}
}
