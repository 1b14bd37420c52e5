package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-sql-driver/mysql"

	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// Snapshot is a sale as MySQL had it at one moment. It is shared, and never changed.
type Snapshot struct {
	Sale *sale.Sale
	// Now is that moment by MySQL's clock. By ours it lies between Began and Received.
	Now             time.Time
	Began, Received time.Time
}

func (s *Snapshot) keep(found *sale.Sale, now time.Time) { s.Sale, s.Now = found, now }

// Snapshot reads a sale without locking it.
func (l *Ledger) Snapshot(ctx context.Context, saleID string) (*Snapshot, error) {
	snapshot := &Snapshot{Began: time.Now()}
	var t trip
	t.readSales(snapshot.keep, "WHERE s.id = ? ORDER BY i.position", []byte(saleID))
	if err := t.run(ctx, l.plain); err != nil {
		return nil, fmt.Errorf("read sale: %w", err)
	}
	if snapshot.Sale == nil {
		return nil, sale.ErrSaleNotFound
	}
	snapshot.Received = time.Now()
	return snapshot, nil
}

// Sales reads every sale, in order of id.
func (l *Ledger) Sales(ctx context.Context) (sales []*sale.Sale, err error) {
	var t trip
	t.readSales(func(s *sale.Sale, _ time.Time) { sales = append(sales, s) }, "ORDER BY s.id, i.position")
	if err := t.run(ctx, l.plain); err != nil {
		return nil, fmt.Errorf("list sales: %w", err)
	}
	return sales, nil
}

// SaleIDs is a cache.Lister of the sales.
func (l *Ledger) SaleIDs(ctx context.Context, known string) (ids []string, version string, err error) {
	// The count moves with each new sale; the time tells a restored database from this one.
	err = l.plain.QueryRowContext(ctx, `SELECT CONCAT_WS(' ', COUNT(*), MAX(created_at)) FROM sales`).Scan(&version)
	if err == nil && version != known {
		var t trip
		t.query(appendColumn(&ids), `SELECT id FROM sales`)
		err = t.run(ctx, l.plain)
	}
	if err != nil {
		return nil, "", fmt.Errorf("list sale ids: %w", err)
	}
	return ids, version, nil
}

// CreateSale stores a new sale.
func (l *Ledger) CreateSale(ctx context.Context, s *sale.Sale) error {
	terms, err := termValues(s)
	if err != nil {
		return err
	}
	var items []any
	for position, item := range s.Items {
		items = append(items, s.ID, position, []byte(item.SKU), item.Name, item.Price, item.Stock, item.Available, item.Held, item.Sold)
	}
	var t trip
	t.exec("START TRANSACTION")
	t.exec(`INSERT INTO sales SET `+termColumns+`,
		id = ?, currency = ?, drill = ?, version = ?, last_seq = 0, extension_us = 0, created_at = NOW(6)`,
		append(terms, s.ID, s.Currency, s.Drill, s.Version)...)
	t.exec(`INSERT INTO items (sale, position, sku, name, price, stock, available, held, sold)
		VALUES `+tuples(len(s.Items), items), items...)
	t.exec("COMMIT")
	switch err := l.inTransaction(ctx, func(conn *sql.Conn) error { return t.run(ctx, conn) }); {
	case errors.Is(err, &mysql.MySQLError{Number: duplicateKey}):
		return sale.Refuse(sale.SaleExists, "A sale with the id %q exists.", s.ID)
	case err != nil:
		return fmt.Errorf("create sale: %w", err)
	}
	return nil
}

// readSales calls found for each sale, with MySQL's time; its items follow. One
// statement reads both, so they agree, and STRAIGHT_JOIN locks the sale first.
// The time is SYSDATE because NOW would be from before a wait for that lock.
func (t *trip) readSales(found func(*sale.Sale, time.Time), clauses string, args ...any) {
	var current *sale.Sale
	t.query(func(rows *sql.Rows) error {
		var (
			s      sale.Sale
			item   sale.Item
			endsAt sql.NullTime
			limits sql.RawBytes
			now    time.Time
		)
		if err := rows.Scan(&s.ID, &s.Name, &s.Currency, &s.Drill, &s.StartsAt, &endsAt, &s.Paused,
			micros[sale.Duration]{&s.PaymentWindow}, micros[sale.Duration]{&s.PaymentGrace}, &s.PerBuyerLimit, &s.MaxLapsedOrders, &limits,
			&s.Version, &s.LastSeq, micros[time.Duration]{&s.Extension}, &now,
			&item.SKU, &item.Name, &item.Price, &item.Stock, &item.Available, &item.Held, &item.Sold); err != nil {
			return err
		}
		if current == nil || current.ID != s.ID {
			current, s.EndsAt = &s, endsAt.Time
			if err := json.Unmarshal(limits, &s.Limits); err != nil {
				return fmt.Errorf("limits of sale %s: %w", s.ID, err)
			}
			found(current, now)
		}
		current.Items = append(current.Items, item)
		return nil
	}, `SELECT s.id, s.name, s.currency, s.drill, s.starts_at, s.ends_at, s.paused,
			s.payment_window_us, s.payment_grace_us, s.per_buyer_limit, s.max_lapsed_orders, s.limits,
			s.version, s.last_seq, s.extension_us, SYSDATE(6),
			i.sku, i.name, i.price, i.stock, i.available, i.held, i.sold
		FROM sales s STRAIGHT_JOIN items i ON i.sale = s.id `+clauses, args...)
}

const termColumns = `name = ?, starts_at = ?, ends_at = ?, paused = ?, payment_window_us = ?, payment_grace_us = ?,
	per_buyer_limit = ?, max_lapsed_orders = ?, limits = ?`

func termValues(s *sale.Sale) ([]any, error) {
	limits, err := json.Marshal(s.Limits)
	return []any{
		s.Name, s.StartsAt, nullIfZero(s.EndsAt), s.Paused, time.Duration(s.PaymentWindow).Microseconds(), time.Duration(s.PaymentGrace).Microseconds(),
		s.PerBuyerLimit, s.MaxLapsedOrders, string(limits),
	}, err
}

func (t *trip) updateSale(s *sale.Sale, edited bool) error {
	t.exec(`UPDATE sales SET version = ?, last_seq = ?, extension_us = ? WHERE id = ?`, s.Version, s.LastSeq, s.Extension.Microseconds(), s.ID)
	if !edited {
		return nil
	}
	terms, err := termValues(s)
	t.exec(`UPDATE sales SET `+termColumns+` WHERE id = ?`, append(terms, s.ID)...)
	return err
}

// updateItems is an insert that always collides, which is how one statement
// gives each of many rows its own values.
func (t *trip) updateItems(s *sale.Sale, positions []int) {
	if len(positions) == 0 {
		return
	}
	var values []any
	for _, position := range positions {
		item := s.Items[position]
		values = append(values, s.ID, position, "", "", 0, item.Stock, item.Available, item.Held, item.Sold)
	}
	t.exec(`INSERT INTO items (sale, position, sku, name, price, stock, available, held, sold)
		VALUES `+tuples(len(positions), values)+`
		ON DUPLICATE KEY UPDATE stock = VALUES(stock), available = VALUES(available), held = VALUES(held), sold = VALUES(sold)`, values...)
}
