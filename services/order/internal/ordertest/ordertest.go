// Package ordertest gives a test ledgers on a real database of its own.
package ordertest

import (
	"database/sql"
	"testing"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/migrations"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// Fixture is a migrated database and one instance's ledger.
type Fixture struct {
	*ledger.Ledger
	DSN string
	// Direct goes behind the ledger's back.
	Direct *sql.DB

	t testing.TB
}

// New returns a Fixture with no sales.
func New(t testing.TB) *Fixture {
	f := &Fixture{t: t}
	f.DSN, f.Direct = servertest.Database(t)
	f.Ledger = Open(t, f.DSN)
	_, err := migrations.Order.Apply(t.Context(), f.DB.DB)
	servertest.Check(t, err)
	return f
}

// Open is another instance's ledger.
func Open(t testing.TB, dsn string) *ledger.Ledger {
	db, err := database.Open(dsn)
	servertest.Check(t, err)
	l := ledger.New(db)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// Create stores a sale without rate limits. With no items, it has one: x, at 100 cents, with a million units.
func (f *Fixture) Create(id string, edit sale.Edit, items ...sale.Item) *sale.Sale {
	f.t.Helper()
	if len(items) == 0 {
		items = []sale.Item{{SKU: "x", Price: 100, Stock: 1_000_000}}
	}
	edit.Limits = &[]sale.Limit{}
	s, err := sale.Draft{ID: id, Currency: "USD", Items: items, Edit: edit}.Sale(f.Now())
	servertest.Check(f.t, err)
	change := ledger.Change{Action: "sale.create", Sale: id, Content: []byte("{}")}
	servertest.Check(f.t, f.CreateSale(f.t.Context(), s, change))
	return s
}

// Purchase is the command that buys one unit of x with the key "k".
func Purchase(buyer string) sale.Buy {
	return sale.Buy{Buyer: buyer, Key: "k", SKU: "x", Quantity: 1, Nonce: sale.NewNonce()}
}

// Payment is the command that pays an order in full.
func Payment(id string, order *sale.Order) sale.Pay {
	return sale.Pay{ID: id, OrderID: order.ID.String(), Amount: order.Amount, Currency: order.Currency}
}

// Must applies a command, and ends the test if that fails.
func (f *Fixture) Must(saleID string, command sale.Command) ledger.Result {
	f.t.Helper()
	result, err := f.Apply(f.t.Context(), saleID, command)
	servertest.Check(f.t, err)
	return result
}

// Exec runs SQL behind the ledger's back.
func (f *Fixture) Exec(statement string, args ...any) {
	f.t.Helper()
	_, err := f.Direct.ExecContext(f.t.Context(), statement, args...)
	servertest.Check(f.t, err)
}

// Value is the result of a query of one value.
func (f *Fixture) Value(query string, args ...any) string {
	f.t.Helper()
	var value sql.NullString
	servertest.Check(f.t, f.Direct.QueryRowContext(f.t.Context(), query, args...).Scan(&value))
	return value.String
}

// Lock holds a sale's row, as a stalled instance would, until release is called.
func (f *Fixture) Lock(saleID string) (release func()) {
	f.t.Helper()
	tx, err := f.Direct.BeginTx(f.t.Context(), nil)
	servertest.Check(f.t, err)
	_, err = tx.ExecContext(f.t.Context(), "SELECT id FROM sales WHERE id = ? FOR UPDATE", saleID)
	servertest.Check(f.t, err)
	return func() { servertest.Check(f.t, tx.Commit()) }
}
