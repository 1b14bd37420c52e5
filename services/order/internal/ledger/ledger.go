// Package ledger keeps the record of truth in MySQL. Start with transact.go,
// which turns a batch of commands into one transaction.
package ledger

import (
	"context"
	"database/sql"
	"errors"
	"sync/atomic"
	"time"

	"github.com/seckill-go/seckill/migrations"
	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// Timeout bounds a transaction or a read that serves a batch of callers.
const Timeout = 4 * time.Second

// Ledger is the order service's database.
type Ledger struct {
	// locking is for transactions that hold row locks; plain is for the rest.
	locking, plain *sql.DB

	commands   *batch.Batcher[string, sale.Command, Result]
	orderReads *batch.Batcher[string, orderRead, []*sale.Order]
	pings      *batch.Batcher[struct{}, struct{}, struct{}]

	clockOffset atomic.Int64
	armed       atomic.Bool
}

// Open does not connect yet. Its only error is a DSN that cannot be read.
func Open(dsn string) (*Ledger, error) {
	locking, plain, err := openPools(dsn)
	if err != nil {
		return nil, err
	}
	l := &Ledger{locking: locking, plain: plain}
	l.commands = batch.New(l.runBatch, batch.Options[sale.Command]{MaxBatch: maxBatch, Urgent: func(command sale.Command) bool {
		_, isPurchase := command.(sale.Buy)
		return !isPurchase // a crowd of buyers must not keep payments waiting
	}})
	l.orderReads = batch.New(l.readOrderBatch, batch.Options[orderRead]{})
	l.pings = batch.New(func(struct{}, []*batch.Call[struct{}, struct{}]) error {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		return l.plain.PingContext(ctx)
	}, batch.Options[struct{}]{})
	return l, nil
}

// Migrate brings the schema up to date, and returns its version.
func (l *Ledger) Migrate(ctx context.Context) (int64, error) {
	return migrations.Order.Apply(ctx, l.plain)
}

// CheckSchema fails unless the schema is this program's.
func (l *Ledger) CheckSchema(ctx context.Context) error { return migrations.Order.Check(ctx, l.plain) }

// Ping asks MySQL once for all who are asking.
func (l *Ledger) Ping(ctx context.Context) error {
	_, err := l.pings.Do(ctx, struct{}{}, struct{}{})
	return err
}

// Now estimates MySQL's clock, which is the one that sales run by.
func (l *Ledger) Now() time.Time {
	return time.Now().Add(time.Duration(l.clockOffset.Load())).UTC().Truncate(time.Microsecond)
}

// Close finishes the batches under way and disconnects.
func (l *Ledger) Close() error {
	l.commands.Close()
	l.orderReads.Close()
	l.pings.Close()
	return errors.Join(l.locking.Close(), l.plain.Close())
}
