package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// Snapshot is a sale as MySQL had it at one moment. It is shared, and never changed.
type Snapshot struct {
	Sale *sale.Sale
	// Now is that moment by MySQL's clock. By ours it lies between Began and Received,
	// except after a guess, in an open sale, when it can be up to maxGuessAge early.
	Now             time.Time
	Began, Received time.Time
}

func (s *Snapshot) keep(found *sale.Sale, now time.Time) { s.Sale, s.Now = found, now }

// Snapshot reads a sale without locking it.
func (l *Ledger) Snapshot(ctx context.Context, saleID string) (*Snapshot, error) {
	snapshot := &Snapshot{Began: time.Now()}
	var t trip
	t.readSales(snapshot.keep, "WHERE id = ?", []byte(saleID))
	if err := t.Run(ctx, l.db); err != nil {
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
	t.readSales(func(s *sale.Sale, _ time.Time) { sales = append(sales, s) }, "ORDER BY id")
	if err := t.Run(ctx, l.db); err != nil {
		return nil, fmt.Errorf("list sales: %w", err)
	}
	return sales, nil
}

// SaleIDs is a cache.Lister of the sales.
func (l *Ledger) SaleIDs(ctx context.Context, known string) (ids []string, version string, err error) {
	// The count moves with each new sale; the time tells a restored database from this one.
	err = l.db.QueryRowContext(ctx, `SELECT CONCAT_WS(' ', COUNT(*), MAX(created_at)) FROM sales`).Scan(&version)
	if err == nil && version != known {
		var t trip
		t.Query(database.AppendColumn(&ids), `SELECT id FROM sales`)
		err = t.Run(ctx, l.db)
	}
	if err != nil {
		return nil, "", fmt.Errorf("list sale ids: %w", err)
	}
	return ids, version, nil
}

// CreateSale stores a new sale.
func (l *Ledger) CreateSale(ctx context.Context, s *sale.Sale) error {
	var t trip
	t.Exec(`INSERT INTO sales (id, currency, drill, terms, items, version, last_seq, extension_us, created_at)
		VALUES (?, ?, ?, ?, ?, ?, 0, 0, NOW(6))`, s.ID, s.Currency, s.Drill, asJSON{&s.Terms}, asJSON{&s.Items}, s.Version)
	insertChanges(&t.Trip, sale.NewChange("sale.create", s.ID, s))
	switch err := l.db.Commit(ctx, &t.Trip); {
	case database.IsDuplicate(err):
		return sale.Exists(s.ID)
	case err != nil:
		return fmt.Errorf("create sale: %w", err)
	}
	return nil
}

// readSales calls found for each sale, with MySQL's time. That is SYSDATE,
// because NOW would be from before a wait for the row's lock.
func (t *trip) readSales(found func(*sale.Sale, time.Time), clauses string, args ...any) {
	t.Query(func(rows *sql.Rows) error {
		var (
			s   sale.Sale
			now time.Time
		)
		err := rows.Scan(&s.ID, &s.Currency, &s.Drill, asJSON{&s.Terms}, asJSON{&s.Items}, &s.Version, &s.LastSeq, asNonce{&s.LastNonce}, micros{&s.Extension}, &now)
		found(&s, now)
		return err
	}, `SELECT id, currency, drill, terms, items, version, last_seq, last_nonce, extension_us, SYSDATE(6) FROM sales `+clauses, args...)
}

// updateSale stores all of a sale but its terms. A condition starts with AND.
func (t *trip) updateSale(s *sale.Sale, condition string, args ...any) {
	t.Exec(`UPDATE sales SET items = ?, version = ?, last_seq = ?, last_nonce = ?, extension_us = ? WHERE id = ? `+condition,
		append([]any{asJSON{&s.Items}, s.Version, s.LastSeq, s.LastNonce[:], s.Extension.Microseconds(), s.ID}, args...)...)
}

func (t *trip) updateTerms(s *sale.Sale) {
	t.Exec(`UPDATE sales SET terms = ? WHERE id = ?`, asJSON{&s.Terms}, s.ID)
}
