package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// resumedAt is when service last resumed: now, if no instance has been heard for
// 5 s. Expiry reads the same expression that Beat stores, so it cannot slip in
// between an outage and the first beat after it.
const resumedAt = `IF(beat_at < NOW(6) - INTERVAL 5 SECOND, NOW(6), resumed_at)`

// Beat records that an instance is serving, and sets Now by MySQL's clock.
func (l *Ledger) Beat(ctx context.Context) error {
	var t trip
	t.Exec(`INSERT INTO heartbeat (id, beat_at, resumed_at) VALUES (1, NOW(6), NOW(6))
		ON DUPLICATE KEY UPDATE resumed_at = ` + resumedAt + `, beat_at = NOW(6)`)
	t.Query(func(rows *sql.Rows) error {
		var now time.Time
		if err := rows.Scan(&now); err != nil {
			return err
		}
		l.clockOffset.Store(int64(time.Until(now)))
		return nil
	}, `SELECT SYSDATE(6)`)
	if err := t.Run(ctx, l.db); err != nil {
		return fmt.Errorf("stamp heartbeat: %w", err)
	}
	return nil
}

func (t *trip) readResumed(into *time.Time) {
	t.Query(func(rows *sql.Rows) error { return rows.Scan(into) }, `SELECT `+resumedAt+` FROM heartbeat`)
}
