package ledger

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func insertChanges(t *database.Trip, changes ...sale.Change) {
	for _, c := range changes {
		t.Exec(`INSERT INTO changes (made_at, action, sale, content) VALUES (NOW(6), ?, ?, ?)`, c.Action, c.Sale, []byte(c.Content))
	}
}

// Record stores a change that was made outside MySQL.
func (l *Ledger) Record(ctx context.Context, change sale.Change) error {
	var t trip
	insertChanges(&t.Trip, change)
	if err := t.Run(ctx, l.db); err != nil {
		return fmt.Errorf("record change: %w", err)
	}
	return nil
}

// Changes reads a page of what operators changed, newest first: in one sale or,
// with "", anywhere. A beforeID of 0 starts at the newest.
func (l *Ledger) Changes(ctx context.Context, saleID string, beforeID int64, limit int) (changes []sale.Change, err error) {
	var t trip
	t.Query(func(rows *sql.Rows) error {
		var c sale.Change
		err := rows.Scan(&c.ID, &c.At, &c.Action, &c.Sale, (*[]byte)(&c.Content))
		changes = append(changes, c)
		return err
	}, `SELECT id, made_at, action, sale, content
		FROM changes
		WHERE (? OR sale = ?) AND (? OR id < ?)
		ORDER BY id DESC
		LIMIT ?`, saleID == "", []byte(saleID), beforeID == 0, beforeID, limit)
	if err := t.Run(ctx, l.db); err != nil {
		return nil, fmt.Errorf("list changes: %w", err)
	}
	return changes, nil
}
