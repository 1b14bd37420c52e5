package lease_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/internal/lease"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestWorkersShareTheRowsAndTakeOverThoseThatFailed(t *testing.T) {
	const count, term = 100, 2 * time.Second
	dsn, _ := servertest.Database(t)
	db, err := database.Open(dsn)
	servertest.Check(t, err)
	defer db.Close()
	var setup database.Trip
	setup.Exec("CREATE TABLE jobs (id INT PRIMARY KEY, due_at DATETIME(6), KEY (due_at))")
	for id := range count {
		setup.Exec("INSERT INTO jobs VALUES (?, NOW(6))", id)
	}
	servertest.Check(t, setup.Run(t.Context(), db))

	var (
		done   [count]atomic.Int64
		failed atomic.Bool
	)
	began := time.Now()
	loop := lease.Loop[int]{
		Name: "jobs", DB: db, Term: term,
		Notifier: new(lease.Notifier), Interval: 10 * time.Millisecond, PollInterval: 50 * time.Millisecond,
		Table: "jobs", DueColumn: "due_at", Key: "id = ?",
		Select: "SELECT id FROM jobs WHERE due_at <= NOW(6) ORDER BY due_at",
		Scan: func(rows *sql.Rows) (id int, key []any, err error) {
			err = rows.Scan(&id)
			return id, []any{id}, err
		},
		Room: func(context.Context) int { return 20 },
		Size: func(int) int { return 4 },
		Work: func(_ context.Context, ids []int) error {
			if len(ids) > 5 {
				t.Errorf("a lease took %d rows, and had room for 5", len(ids))
			}
			if !failed.Swap(true) {
				return errors.New("the first lease fails")
			}
			for _, id := range ids {
				done[id].Add(1)
			}
			return nil
		},
		Finish: "DELETE j FROM jobs j FORCE INDEX (PRIMARY) WHERE",
	}
	ctx, stop := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	for range 3 {
		workers.Go(func() { loop.Run(ctx, slog.New(slog.DiscardHandler)) })
	}

	servertest.Eventually(t, 20*time.Second, func() error {
		left, err := database.Select(t.Context(), db, database.Column[int], "SELECT id FROM jobs")
		if len(left) > 0 {
			return fmt.Errorf("%d rows are left", len(left))
		}
		return err
	})
	if took := time.Since(began); took < term {
		t.Errorf("the rows that failed were taken again after %v, within their lease", took)
	}
	for id := range done {
		servertest.Equal(t, fmt.Sprint("times that row ", id, " was done"), done[id].Load(), 1)
	}
}
