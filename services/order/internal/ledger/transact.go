package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// rushBatch is a batch that only a crowd fills.
const rushBatch = 32

// Result is a command's outcome, and the sale as its transaction left it.
type Result struct {
	sale.Outcome
	// After has no Sale if there is no such sale, or if the transaction failed.
	After Snapshot
}

// request is a command that waits for its transaction.
type request struct {
	command sale.Command
	// describe is nil unless an operator sent the command.
	describe func(Result) Change
}

func (r request) isPurchase() bool {
	_, is := r.command.(sale.Buy)
	return is
}

type call = batch.Call[request, Result]

// Apply runs a command in the sale's next transaction, and returns once that is
// committed (P2). After an error that is no *sale.Refusal, it may yet have been.
func (l *Ledger) Apply(ctx context.Context, saleID string, command sale.Command) (Result, error) {
	return l.ApplyAndLog(ctx, saleID, command, nil)
}

// ApplyAndLog is Apply for an operator. If the command takes effect, the same
// transaction adds what describe makes of it to the change log.
func (l *Ledger) ApplyAndLog(
	ctx context.Context, saleID string, command sale.Command, describe func(Result) Change,
) (Result, error) {
	result, err := l.commands.Do(ctx, saleID, request{command, describe})
	if err != nil {
		return Result{}, err
	}
	return result, result.Err
}

func (l *Ledger) runBatch(saleID string, calls []*call) error {
	ctx, cancel := context.WithTimeout(context.Background(), database.Timeout)
	defer cancel()
	database.CommitBatch(calls, func(calls []*call) error {
		return l.DB.InTransaction(ctx, func(conn *sql.Conn) error { return l.transact(ctx, conn, saleID, calls) })
	})
	return nil
}

// transact is the transaction: one round trip to lock and read, the rules, and
// one round trip to write and commit.
func (l *Ledger) transact(ctx context.Context, conn *sql.Conn, saleID string, calls []*call) error {
	snapshot, records, err := l.lockAndRead(ctx, conn, saleID, sale.NeedsOf(commandsOf(calls)))
	if err != nil {
		return fmt.Errorf("lock sale: %w", err)
	}
	// A caller who gave up while we waited for the lock may since have been told
	// "sold out" elsewhere, and must not get an order now.
	calls = slices.DeleteFunc(slices.Clone(calls), (*call).Abandoned)

	book := sale.Open(snapshot.Sale, cmp.Or(snapshot.Now, l.Now()), records)
	outcomes := book.Apply(commandsOf(calls))

	var write Trip
	write.storeBook(book)
	for i, call := range calls {
		call.Out = Result{Outcome: outcomes[i], After: snapshot}
		if call.In.describe != nil && call.Out.Err == nil && !call.Out.Repeat {
			call.In.describe(call.Out).insert(&write.Trip)
		}
	}
	write.Exec("COMMIT")
	if err := write.Run(ctx, conn); err != nil {
		return fmt.Errorf("commit sale: %w", err)
	}
	l.afterCommit(snapshot, &book.Writes, calls)
	return nil
}

// lockAndRead takes the lock first, so that its other reads see what the last holder wrote.
func (l *Ledger) lockAndRead(
	ctx context.Context, conn *sql.Conn, saleID string, needs sale.Needs,
) (Snapshot, sale.Records, error) {
	var (
		read    Trip
		row     saleRow
		records sale.Records
	)
	began := time.Now()
	read.readCounters(saleID, "FOR UPDATE", &row)
	read.ReadOrders(saleID, needs.Buyers, needs.Seqs, &records.Orders)
	read.ReadPayments(needs.Payments, &records.Payments)
	read.readAdjustments(saleID, needs.Adjustments, &records.Adjustments)
	if needs.Resumed {
		read.ReadResumed(&records.Resumed)
	}
	if err := read.Run(ctx, conn); err != nil || row.Number == 0 { // with no sale, only payments count
		return Snapshot{}, sale.Records{Payments: records.Payments}, err
	}
	snapshot, err := l.addTerms(ctx, conn, &row, began)
	return snapshot, records, err
}

// storeBook writes all that a batch has decided.
func (t *Trip) storeBook(book *sale.Book) {
	s, writes := book.Sale, &book.Writes
	t.insertPayments(writes.Payments)
	if s == nil {
		t.InsertEvents(0, writes.Events, false)
		return
	}
	t.insertOrders(s, writes.Placed)
	t.endOrders(s, writes.Ended)
	t.insertAdjustments(s, writes.Adjustments)
	t.insertTimer(s, writes.Placed)
	t.InsertEvents(s.Number, writes.Events, false)
	if writes.Terms {
		t.updateTerms(s)
	}
	if writes.Any() {
		t.updateCounters(s)
	}
}

func (l *Ledger) afterCommit(after Snapshot, writes *sale.Writes, calls []*call) {
	if after.Sale != nil && l.OnCommit != nil {
		after.Received = time.Now()
		l.OnCommit(&after)
	}
	if len(writes.Placed) > 0 {
		l.NewTimers.Notify()
		metrics.OrdersPlaced.Add(float64(len(writes.Placed)))
	}
	if len(writes.Events) > 0 {
		l.NewEvents.Notify()
	}
	if len(calls) >= rushBatch {
		l.lastRush.Store(new(time.Now()))
	}
	// Purchases come last in a batch.
	if first := slices.IndexFunc(calls, func(c *call) bool { return c.In.isPurchase() }); first >= 0 {
		metrics.LedgerPurchases.Observe(float64(len(calls) - first))
	}
}

func commandsOf(calls []*call) []sale.Command {
	commands := make([]sale.Command, len(calls))
	for i, call := range calls {
		commands[i] = call.In.command
	}
	return commands
}
