package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// BeatInterval is how often Beat should be called.
const BeatInterval = time.Second

// resumedAt is when service last resumed: now, if no instance has been heard for
// 5 s. Expiry reads the same expression that Beat stores, so it cannot slip in
// between an outage and the first beat after it.
const resumedAt = `IF(heard_at < NOW(6) - INTERVAL 5 SECOND, NOW(6), resumed_at)`

// Beat records that an instance is serving, and sets Now by MySQL's clock.
func (l *Ledger) Beat(ctx context.Context) error {
	var (
		t   Trip
		now time.Time
	)
	t.Exec(`INSERT INTO heartbeat (id, heard_at, resumed_at) VALUES (1, NOW(6), NOW(6))
		ON DUPLICATE KEY UPDATE resumed_at = ` + resumedAt + `, heard_at = NOW(6)`)
	t.Query(func(rows *sql.Rows) error { return rows.Scan(&now) }, `SELECT SYSDATE(6)`)
	if err := t.Run(ctx, l.DB); err != nil {
		return fmt.Errorf("stamp heartbeat: %w", err)
	}
	l.clockOffset.Store(int64(time.Until(now)))
	return nil
}

// Now estimates MySQL's clock, which is the one that sales run by.
func (l *Ledger) Now() time.Time {
	return time.Now().Add(time.Duration(l.clockOffset.Load())).UTC().Truncate(time.Microsecond)
}

// ReadResumed reads when service last resumed after an outage.
func (t *Trip) ReadResumed(into *time.Time) {
	t.Query(func(rows *sql.Rows) error { return rows.Scan(into) }, `SELECT `+resumedAt+` FROM heartbeat`)
}
