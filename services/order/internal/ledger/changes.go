package ledger

import (
	"context"
	"database/sql"
	"time"

	"github.com/seckill-go/seckill/internal/database"
)

// Change is an entry in the log of what operators did. It names its sale by id,
// as the operator did, and the ledger never reads its content.
type Change struct {
	ID      int64
	At      time.Time
	Action  string
	Sale    string
	Content []byte
}

func (c Change) insert(t *database.Trip) {
	t.Exec(`INSERT INTO changes (made_at, action, sale, content) VALUES (NOW(6), ?, ?, ?)`, c.Action, c.Sale, c.Content)
}

// Log records a change that is no command of the ledger.
func (l *Ledger) Log(ctx context.Context, change Change) error {
	var write database.Trip
	change.insert(&write)
	return write.Run(ctx, l.DB)
}

// Changes reads a page of the log, newest first: of one sale or, with "", of all.
// A beforeID of 0 starts at the newest.
func (l *Ledger) Changes(ctx context.Context, saleID string, beforeID int64, limit int) ([]Change, error) {
	return database.Select(ctx, l.DB, func(rows *sql.Rows) (c Change, err error) {
		err = rows.Scan(&c.ID, &c.At, &c.Action, &c.Sale, &c.Content)
		return c, err
	}, `SELECT id, made_at, action, sale, content
		FROM changes
		WHERE (? OR sale = ?) AND (? OR id < ?)
		ORDER BY id DESC
		LIMIT ?`, saleID == "", []byte(saleID), beforeID == 0, beforeID, limit)
}
