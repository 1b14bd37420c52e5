package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/bsm/redislock"
)

// These three keep the stock in MySQL, and so pay one commit an order, one at a time.

// withOrder inserts the order and then takes its unit, so that the item's row is locked as briefly as can be.
func withOrder(ctx context.Context, buyer string, takeUnit func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit
	if err := insertOrder(ctx, tx.ExecContext, buyer); err != nil {
		return err
	}
	if err := takeUnit(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func checkAndTake(ctx context.Context, tx *sql.Tx, locking string) error {
	var available int64
	if err := tx.QueryRowContext(ctx, `SELECT available FROM item WHERE id = 1 `+locking).
		Scan(&available); err != nil || available < 1 {
		return cmp.Or(err, errSoldOut)
	}
	_, err := tx.ExecContext(ctx, `UPDATE item SET available = available - 1 WHERE id = 1`)
	return err
}

func buyForUpdate(ctx context.Context, buyer string) error {
	return withOrder(ctx, buyer, func(tx *sql.Tx) error { return checkAndTake(ctx, tx, "FOR UPDATE") })
}

var errConflict = errors.New("another buyer came first")

func buyByVersion(ctx context.Context, buyer string) error {
	for {
		err := withOrder(ctx, buyer, func(tx *sql.Tx) error {
			var available, version int64
			if err := tx.QueryRowContext(ctx, `SELECT available, version FROM item WHERE id = 1`).
				Scan(&available, &version); err != nil || available < 1 {
				return cmp.Or(err, errSoldOut)
			}
			result, err := tx.ExecContext(ctx, `UPDATE item SET available = available - 1, version = version + 1
				WHERE id = 1 AND version = ?`, version)
			if err != nil {
				return err
			}
			if changed, _ := result.RowsAffected(); changed == 0 {
				return errConflict
			}
			return nil
		})
		if !errors.Is(err, errConflict) {
			return err
		}
	}
}

func buyUnderLock(ctx context.Context, buyer string) error {
	lock, err := redislock.Obtain(ctx, cache, namespace+":lock", 2*time.Second,
		&redislock.Options{RetryStrategy: redislock.LinearBackoff(time.Millisecond)})
	if err != nil {
		return err
	}
	defer lock.Release(ctx) //nolint:errcheck // it lapses
	return withOrder(ctx, buyer, func(tx *sql.Tx) error { return checkAndTake(ctx, tx, "") })
}
