package bench

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/seckill-go/seckill/test/rig"
)

// BenchmarkBinaryLog measures what one order, alone in its transaction, adds to MySQL's binary log.
func BenchmarkBinaryLog(b *testing.B) {
	const items, sold = 200, 20_000
	d := rig.New(b)
	in := d.Start()
	wide := openWideSale(b, in, items)
	inTurns(b, 0, 1, sold, wide)
	wide.connections = 1
	before := binaryLogSize(b, d)
	inTurns(b, sold, 1, items, wide)
	each := float64(binaryLogSize(b, d)-before) / items / 1000
	row(b, "Binary log of a lone order, with 200 items", "8 KB", each < 8, "%.1f KB", each)
}

func binaryLogSize(b *testing.B, d *rig.Deployment) (total int64) {
	rows, err := d.DB.QueryContext(b.Context(), "SHOW BINARY LOGS")
	check(b, err)
	defer rows.Close()
	for rows.Next() {
		var name, encrypted string
		var size int64
		check(b, rows.Scan(&name, &size, &encrypted))
		total += size
	}
	check(b, rows.Err())
	return total
}

// BenchmarkMigration upgrades a million orders of the last released format, 70% of them paid.
func BenchmarkMigration(b *testing.B) {
	const lastReleased, perInsert = 9, 100_000
	d := rig.Unmigrated(b)
	files := os.DirFS("../../migrations/order")
	provider, err := goose.NewProvider(goose.DialectMySQL, d.DB, files, goose.WithTableName("order_migrations"))
	check(b, err)
	_, err = provider.UpTo(b.Context(), lastReleased)
	check(b, err)

	d.Exec(`INSERT INTO sales VALUES ('hot', 'USD', FALSE, '{"name":"hot","per_buyer_limit":1}',
		'[{"sku":"x","name":"x","price":100,"stock":1000000,"available":0,"held":300000,"sold":700000}]',
		2, 1000000, 0, NOW(), '')`)
	d.Exec("CREATE TABLE digits (n INT)")
	d.Exec("INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)")
	for first := 1; first <= million; first += perInsert {
		d.Exec(fmt.Sprintf(`INSERT INTO orders
			SELECT 'hot', n, RANDOM_BYTES(8), CONCAT('user-', HEX(RANDOM_BYTES(8))), HEX(RANDOM_BYTES(16)), 'x', 1, 100,
				IF(paid, 'paid', 'pending'), NOW(6), NOW(6) + INTERVAL 2 DAY, 30000000, 1,
				IF(paid, CONCAT('pay_', HEX(RANDOM_BYTES(12))), ''), IF(paid, NOW(6), NULL), 2 * paid, NULL
			FROM (SELECT %d + a.n + 10 * b.n + 100 * c.n + 1000 * d.n + 10000 * e.n AS n, a.n < 7 AS paid
				FROM digits a, digits b, digits c, digits d, digits e) numbers
			ORDER BY n`, first))
	}
	d.Exec(`INSERT INTO payments
		SELECT payment_id, sale, CONCAT('hot.', seq, '.', LOWER(HEX(nonce))), amount, 'USD', '', 'none', ended_at
		FROM orders WHERE status = 'paid' ORDER BY payment_id`)

	took := timed(func() {
		if code, err := d.Spawn(nil, "migrate").Wait(b.Context()); code != 0 {
			b.Fatalf("migrate exited %d: %v", code, err)
		}
	})
	row(b, "Migrating a million orders, 70% paid",
		"1 minute", took < time.Minute, "%v", took.Round(100*time.Millisecond))
	in := d.Start()
	row(b, "  their audit", "", true, "%v", timed(func() { in.Audit("hot") }).Round(100*time.Millisecond))
}
