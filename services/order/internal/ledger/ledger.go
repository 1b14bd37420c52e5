// Package ledger keeps the record of truth in MySQL. Start with transact.go,
// which turns a batch of commands into one transaction.
package ledger

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// Timeout bounds a transaction or a read that serves a batch of callers.
const Timeout = database.Timeout

// Ledger is the order service's database.
type Ledger struct {
	// The bells ring when this instance has left something in the outbox.
	TimersLeft, EventsLeft program.Bell

	// OnCommit, if set, is given the sale as each transaction left it, before any caller is answered.
	OnCommit func(*Snapshot)

	db *database.DB

	commands   *batch.Batcher[string, sale.Command, Result]
	orderReads *batch.Batcher[string, orderRead, []*sale.Order]
	pings      *batch.Batcher[struct{}, struct{}, struct{}]

	runs        *otter.Cache[string, *run] // by sale
	clockOffset atomic.Int64
	lastBatch   atomic.Pointer[time.Time] // that was large enough to show a rush
}

// trip has a method for each statement that the ledger sends.
type trip struct{ database.Trip }

// New returns a Ledger, which takes db as its own.
func New(db *database.DB) *Ledger {
	l := &Ledger{db: db, runs: otter.Must(&otter.Options[string, *run]{ExpiryCalculator: otter.ExpiryAccessing[string, *run](idleRun)})}
	l.commands = batch.New(l.runBatch, batch.Options[sale.Command]{MaxBatch: maxBatch, MaxRunning: maxTransactions, Urgent: isUrgent})
	l.orderReads = batch.New(l.readOrderBatch, batch.Options[orderRead]{})
	l.pings = batch.New(func(struct{}, []*batch.Call[struct{}, struct{}]) error {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		return l.db.PingContext(ctx)
	}, batch.Options[struct{}]{})
	return l
}

// isUrgent is all but purchases: a crowd of buyers must not keep payments waiting.
func isUrgent(command sale.Command) bool {
	_, isPurchase := command.(sale.Buy)
	return !isPurchase
}

// Ping asks MySQL once for all who are asking.
func (l *Ledger) Ping(ctx context.Context) error {
	_, err := l.pings.Do(ctx, struct{}{}, struct{}{})
	return err
}

// Now estimates MySQL's clock, which is the one that sales run by.
func (l *Ledger) Now() time.Time {
	return time.Now().Add(time.Duration(l.clockOffset.Load())).UTC().Truncate(time.Microsecond)
}

// GiveWay is for a long read to call between its steps. During a rush it waits
// three times as long as the step that began then took, so that purchases keep MySQL.
func (l *Ledger) GiveWay(ctx context.Context, began time.Time) {
	if last := l.lastBatch.Load(); last != nil && time.Since(*last) < time.Second {
		deadline, _ := ctx.Deadline() // as it nears, finishing matters more
		time.Sleep(min(3*time.Since(began), time.Until(deadline)/50))
	}
}

// Close finishes the batches under way and disconnects.
func (l *Ledger) Close() error {
	l.commands.Close()
	l.orderReads.Close()
	l.pings.Close()
	l.runs.StopAllGoroutines()
	return l.db.Close()
}
