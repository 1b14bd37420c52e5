package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// Snapshot is a sale as MySQL had it at one moment. It is shared, and never altered.
type Snapshot struct {
	Sale *sale.Sale
	// Now is that moment by MySQL's clock. By ours it lies between Began and Received.
	Now             time.Time
	Began, Received time.Time
}

// saleRow is a row of the table sales. Terms and Items are set only if sale_terms was read with it.
type saleRow struct {
	sale.Sale
	termsStamp int64
	held, sold []int64
	now        time.Time
}

// The time is SYSDATE, because NOW would be from before a wait for the row's lock.
const counterColumns = `id, number, currency, drill, terms_stamp, version,
	last_seq, last_nonce, extension_us, held, sold, SYSDATE(6)`

// scan reads counterColumns, and then any more.
func (r *saleRow) scan(rows *sql.Rows, more ...any) error {
	return rows.Scan(append([]any{
		&r.ID, &r.Number, &r.Currency, &r.Drill, &r.termsStamp, &r.Version,
		&r.LastSeq, database.Fixed(r.LastNonce[:]), database.Micros(&r.Extension),
		database.JSON(&r.held), database.JSON(&r.sold), &r.now,
	}, more...)...)
}

// withTermsOf puts r's counters on a copy of another row's terms and items.
func (r *saleRow) withTermsOf(other *saleRow) (*sale.Sale, error) {
	s := r.Sale
	s.Terms, s.Items = other.Terms, slices.Clone(other.Items)
	if len(r.held) != len(s.Items) || len(r.sold) != len(s.Items) {
		return nil, fmt.Errorf("sale %s is damaged: its counters do not match its items", s.ID)
	}
	for i := range s.Items {
		s.Items[i].Held, s.Items[i].Sold = r.held[i], r.sold[i]
	}
	return &s, nil
}

// readCounters leaves into as it is if there is no such sale.
func (t *Trip) readCounters(saleID, lock string, into *saleRow) {
	t.Query(func(rows *sql.Rows) error { return into.scan(rows) },
		`SELECT `+counterColumns+` FROM sales WHERE id = ? `+lock, []byte(saleID))
}

// readWhole reads one sale or, with "", all. It is one statement, so counters and terms agree.
func readWhole(ctx context.Context, in database.Session, saleID string) ([]*saleRow, error) {
	return database.Select(ctx, in, func(rows *sql.Rows) (*saleRow, error) {
		var (
			row   saleRow
			terms storedTerms
			items []storedItem
		)
		err := row.scan(rows, database.JSON(&terms), database.JSON(&items))
		loadTerms(&row.Sale, terms, items)
		return &row, err
	}, `SELECT `+counterColumns+`, terms, items
		FROM sales JOIN sale_terms ON sale_number = number
		WHERE ? OR id = ?
		ORDER BY id`, saleID == "", []byte(saleID))
}

// addTerms completes a sale's counters. It asks MySQL only if the terms have changed.
func (l *Ledger) addTerms(ctx context.Context, in database.Session, row *saleRow, began time.Time) (Snapshot, error) {
	known, _ := l.terms.GetIfPresent(row.ID)
	if known == nil || known.termsStamp != row.termsStamp {
		whole, err := readWhole(ctx, in, row.ID)
		if err != nil {
			return Snapshot{}, err
		} else if len(whole) == 0 {
			return Snapshot{}, fmt.Errorf("sale %s is damaged: it has no terms", row.ID)
		}
		row, known = whole[0], whole[0]
		l.terms.Set(row.ID, known)
	}
	s, err := row.withTermsOf(known)
	return Snapshot{Sale: s, Now: row.now, Began: began, Received: time.Now()}, err
}

// Snapshot reads a sale without locking it.
func (l *Ledger) Snapshot(ctx context.Context, saleID string) (Snapshot, error) {
	return l.SnapshotIn(ctx, l.DB, saleID)
}

// SnapshotIn is Snapshot as a session sees it.
func (l *Ledger) SnapshotIn(ctx context.Context, in database.Session, saleID string) (Snapshot, error) {
	var (
		read Trip
		row  saleRow
	)
	began := time.Now()
	read.readCounters(saleID, "", &row)
	if err := read.Run(ctx, in); err != nil {
		return Snapshot{}, fmt.Errorf("read sale: %w", err)
	}
	if row.Number == 0 {
		return Snapshot{}, sale.ErrSaleNotFound
	}
	return l.addTerms(ctx, in, &row, began)
}

// Sales reads every sale, in order of id.
func (l *Ledger) Sales(ctx context.Context) ([]*sale.Sale, error) {
	rows, err := readWhole(ctx, l.DB, "")
	if err != nil {
		return nil, fmt.Errorf("list sales: %w", err)
	}
	sales := make([]*sale.Sale, len(rows))
	for i, row := range rows {
		if sales[i], err = row.withTermsOf(row); err != nil {
			return nil, err
		}
	}
	return sales, nil
}

// SaleIDs is a cache.Lister of the sales.
func (l *Ledger) SaleIDs(ctx context.Context, known string) (ids []string, version string, err error) {
	// The count moves with each new sale; the checksum tells a restored database from this one.
	err = l.DB.QueryRowContext(ctx, `SELECT CONCAT_WS(' ', COUNT(number), SUM(CRC32(id))) FROM sales`).Scan(&version)
	if err == nil && version != known {
		ids, err = database.Select(ctx, l.DB, database.Column[string], `SELECT id FROM sales`)
	}
	if err != nil {
		return nil, "", fmt.Errorf("list sale ids: %w", err)
	}
	return ids, version, nil
}

// CreateSale stores a new sale and its entry in the change log, and sets its Number.
func (l *Ledger) CreateSale(ctx context.Context, s *sale.Sale, change Change) error {
	var insert Trip
	terms, items := storeTerms(s)
	zeros := database.JSON(make([]int64, len(s.Items)))
	insert.Exec(`INSERT INTO sales
			(id, currency, drill, terms_stamp, version, last_seq, last_nonce, extension_us, held, sold)
		VALUES (?, ?, ?, ?, ?, 0, '', 0, ?, ?)`, s.ID, s.Currency, s.Drill, rand.Int64(), s.Version, zeros, zeros)
	insert.Query(func(rows *sql.Rows) error { return rows.Scan(&s.Number) }, `SELECT LAST_INSERT_ID()`)
	change.insert(&insert.Trip)
	switch err := l.DB.ReadThenWrite(ctx, &insert.Trip, func(t *database.Trip) {
		t.Exec(`INSERT INTO sale_terms (sale_number, terms, items, created_at) VALUES (?, ?, ?, NOW(6))`,
			s.Number, database.JSON(terms), database.JSON(items))
	}); {
	case database.IsDuplicate(err):
		return sale.Exists(s.ID)
	case err != nil:
		return fmt.Errorf("create sale: %w", err)
	}
	return nil
}

func (t *Trip) updateCounters(s *sale.Sale) {
	var held, sold []int64
	for _, item := range s.Items {
		held, sold = append(held, item.Held), append(sold, item.Sold)
	}
	t.Exec(`UPDATE sales
		SET version = ?, last_seq = ?, last_nonce = ?, extension_us = ?, held = ?, sold = ?
		WHERE id = ?`,
		s.Version, s.LastSeq, s.LastNonce[:], s.Extension.Microseconds(),
		database.JSON(held), database.JSON(sold), s.ID)
}

// updateTerms draws the stamp at random, since a restored database would repeat a count.
func (t *Trip) updateTerms(s *sale.Sale) {
	terms, items := storeTerms(s)
	t.Exec(`UPDATE sale_terms SET terms = ?, items = ? WHERE sale_number = ?`,
		database.JSON(terms), database.JSON(items), s.Number)
	t.Exec(`UPDATE sales SET terms_stamp = ? WHERE id = ?`, rand.Int64(), s.ID)
}
