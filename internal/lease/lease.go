// Package lease works through a table whose rows fall due, on any number of instances.
//
// A worker takes due rows, moves their due time past its lease, and commits, so
// that no lock is held while it works. If it fails or dies, the rows fall due
// again and any instance takes them.
package lease

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/internal/program"
)

// maxRows is the most rows in one lease.
const maxRows = 256

// Notifier spares a Loop from asking MySQL at every turn. The zero value is ready to use.
type Notifier struct{ pending atomic.Bool }

// Notify says that this process has added rows.
func (n *Notifier) Notify() { n.pending.Store(true) }

// Loop describes a table and the work that its rows need.
type Loop[Row any] struct {
	// Name is for the log.
	Name string
	DB   *database.DB
	// Term is how long a lease lasts. It must outlast the work.
	Term time.Duration

	// Notifier is looked at every Interval. MySQL is asked every PollInterval in any
	// case, for the rows that other processes left behind.
	Notifier               *Notifier
	Interval, PollInterval time.Duration

	// Key is the condition that finds one row of Table by its primary key, such as "id = ?".
	Table, DueColumn, Key string
	// Select reads the rows that are due, in the order to take them. The loop adds the limit and the lock.
	Select string
	// Scan reads one of them, and the arguments of its Key.
	Scan func(*sql.Rows) (row Row, key []any, err error)

	// Room, if set, is how much work can be taken now. It may wait for some.
	Room func(context.Context) int
	// Size, if set, is how much of that room a row takes. Otherwise each takes 1.
	Size func(Row) int
	Work func(context.Context, []Row) error
	// Finish, if set, is a statement to run once Work has succeeded. The loop adds the rows'
	// keys as its last condition.
	Finish string
}

// Run works until ctx ends.
func (l Loop[Row]) Run(ctx context.Context, log *slog.Logger) {
	var drained time.Time
	program.Repeat(ctx, log, l.Name, l.Interval, func(ctx context.Context) error {
		if !l.Notifier.pending.Swap(false) && time.Since(drained) < l.PollInterval {
			return nil
		}
		drained = time.Time{}
		err := l.step(ctx)
		if err == nil {
			drained = time.Now()
		}
		return err
	})
}

// step takes one lease, and returns program.ErrMore if that was full.
func (l Loop[Row]) step(ctx context.Context) error {
	room := maxRows
	if l.Room != nil {
		room = l.Room(ctx)
	}
	if room == 0 {
		return program.ErrMore
	}
	taken, err := l.take(ctx, room)
	if err != nil || len(taken.rows) == 0 {
		return err
	}
	if err := l.Work(ctx, taken.rows); err != nil {
		return err
	}
	if l.Finish != "" {
		statement := l.Finish + ` (` + database.AnyOf(len(taken.rows), l.Key) + `)`
		if _, err := l.DB.ExecContext(ctx, statement, taken.keys...); err != nil {
			return fmt.Errorf("finish rows of %s: %w", l.Table, err)
		}
	}
	if taken.size >= room || len(taken.rows) == maxRows {
		return program.ErrMore
	}
	return nil
}

type leased[Row any] struct {
	rows []Row
	keys []any
	size int
}

func (l Loop[Row]) take(ctx context.Context, room int) (taken leased[Row], err error) {
	var read database.Trip
	read.Query(func(rows *sql.Rows) error {
		if taken.size >= room {
			return nil
		}
		row, key, err := l.Scan(rows)
		taken.rows = append(taken.rows, row)
		taken.keys = append(taken.keys, key...)
		if l.Size != nil {
			taken.size += l.Size(row)
		} else {
			taken.size++
		}
		return err
	}, l.Select+` LIMIT ? FOR UPDATE SKIP LOCKED`, min(room, maxRows)) // other instances take other rows

	if err := l.DB.ReadThenWrite(ctx, &read, func(write *database.Trip) {
		if len(taken.rows) > 0 {
			write.Exec(`UPDATE `+l.Table+` FORCE INDEX (PRIMARY)
				SET `+l.DueColumn+` = NOW(6) + INTERVAL ? MICROSECOND
				WHERE `+database.AnyOf(len(taken.rows), l.Key), append([]any{l.Term.Microseconds()}, taken.keys...)...)
		}
	}); err != nil {
		return taken, fmt.Errorf("lease rows of %s: %w", l.Table, err)
	}
	return taken, nil
}
