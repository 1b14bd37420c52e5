package migrations

import (
	"context"
	"database/sql"
	"errors"
)

// sessionLock lets one process migrate at a time. It belongs to the connection
// that runs the migrations, so after a kill it lasts exactly until MySQL has
// finished or undone the statement that was under way.
type sessionLock string

// A lock's name is the server's, not the database's, and has at most 64 characters.
const lockName = `SHA2(CONCAT(DATABASE(), '.', ?), 224)`

func (l sessionLock) SessionLock(ctx context.Context, conn *sql.Conn) error {
	var locked bool
	if err := conn.QueryRowContext(ctx, `SELECT GET_LOCK(`+lockName+`, 3600)`, string(l)).Scan(&locked); err != nil {
		return err
	}
	if !locked {
		return errors.New("another migration has been running for an hour")
	}
	return nil
}

func (l sessionLock) SessionUnlock(ctx context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(ctx, `DO RELEASE_LOCK(`+lockName+`)`, string(l))
	return err
}
