package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// maxBatch is enough to spread a commit's cost thin. Larger batches gather a whole
// crowd, which then waits for MySQL together and leaves the processors idle.
const maxBatch = 256

// maxTransactions is how many sales an instance works on at once. The others
// gather larger batches meanwhile, which cost MySQL less than more transactions would.
const maxTransactions = 8

// rushBatch is a batch that only a crowd fills.
const rushBatch = 32

// Result is a command's outcome, and the sale as its transaction left it.
type Result struct {
	sale.Outcome
	// After is nil if there is no such sale.
	After *Snapshot
}

type call = batch.Call[sale.Command, Result]

// Apply runs a command in the sale's next transaction, and returns once that is
// committed (P2). After an error that is no *sale.Refusal, it may yet have been.
func (l *Ledger) Apply(ctx context.Context, saleID string, command sale.Command) (Result, error) {
	result, err := l.commands.Do(ctx, saleID, command)
	return result, cmp.Or(err, result.Err)
}

func (l *Ledger) runBatch(saleID string, calls []*call) error {
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	database.CommitBatch(calls, func(calls []*call) error { return l.transact(ctx, saleID, calls) })
	return nil
}

// transact is the transaction: one round trip to lock and read, the rules, and
// one round trip to write and commit. guess.go can sometimes spare it the first.
func (l *Ledger) transact(ctx context.Context, saleID string, calls []*call) error {
	r, known := l.runs.GetIfPresent(saleID)
	if !known {
		r = new(run)
		l.runs.Set(saleID, r)
	}
	if err := l.commitOnGuess(ctx, r, calls); !errors.Is(err, errNoGuess) {
		return err
	}
	return l.db.InTransaction(ctx, func(conn *sql.Conn) error {
		// The pool's socket timeouts bound each trip. To watch a context as well, the
		// driver would wake two more goroutines for each.
		ctx := context.WithoutCancel(ctx)
		after := &Snapshot{Began: time.Now()}
		records, err := lockAndRead(ctx, conn, saleID, sale.NeedsOf(commandsOf(calls)), after)
		if err != nil {
			return fmt.Errorf("lock sale: %w", err)
		}
		// A caller who gave up while we waited for the lock may since have been told
		// "sold out" elsewhere, and must not get an order now.
		waiting := slices.DeleteFunc(slices.Clone(calls), (*call).Abandoned)
		commands := commandsOf(waiting)
		book := sale.Open(after.Sale, cmp.Or(after.Now, l.Now()), records)
		outcomes := book.Apply(commands)
		if err := l.writeAndCommit(ctx, conn, book); err != nil {
			return fmt.Errorf("commit sale: %w", err)
		}

		r.note(book, len(waiting), after)
		l.answer(waiting, outcomes, book, after)
		return nil
	})
}

// answer hands out what a transaction has committed.
func (l *Ledger) answer(calls []*call, outcomes []sale.Outcome, book *sale.Book, after *Snapshot) {
	after.Received = time.Now()
	if after.Sale == nil {
		after = nil
	} else if l.OnCommit != nil {
		l.OnCommit(after)
	}
	if len(calls) >= rushBatch {
		l.lastBatch.Store(new(time.Now()))
	}
	purchases := 0
	for i, call := range calls {
		call.Out = Result{Outcome: outcomes[i], After: after}
		if !isUrgent(call.In) {
			purchases++
		}
	}
	if purchases > 0 {
		metrics.LedgerPurchases.Observe(float64(purchases))
		metrics.OrdersPlaced.Add(float64(len(book.Changes.Placed)))
	}
}

func lockAndRead(ctx context.Context, conn *sql.Conn, saleID string, needs sale.Needs, into *Snapshot) (records sale.Records, err error) {
	var t trip
	t.readSales(into.keep, "WHERE id = ? FOR UPDATE", []byte(saleID))
	t.readOrders(saleID, needs.Buyers, needs.Seqs, &records.Orders)
	t.readPayments(needs.Payments, &records.Payments)
	t.readAdjustments(saleID, needs.Adjustments, &records.Adjustments)
	if needs.Resumed {
		t.readResumed(&records.Resumed)
	}
	if err := t.Run(ctx, conn); err != nil || into.Sale == nil {
		return sale.Records{Payments: records.Payments}, err
	}
	complete(records.Orders, into.Sale)
	return records, nil
}

func (l *Ledger) writeAndCommit(ctx context.Context, conn *sql.Conn, book *sale.Book) error {
	var t trip
	s, changes := book.Sale, book.Changes
	saleID, events := "", eventsOf(changes)
	t.insertPayments(changes.Payments)
	if s != nil && changes.Any() {
		saleID = s.ID
		t.insertOrders(s, changes.Placed)
		t.endOrders(s, changes.Ended)
		t.insertAdjustments(s, changes.Adjustments)
		insertChanges(&t.Trip, changes.ByOperators...)
		t.updateSale(s, "")
		if changes.Terms {
			t.updateTerms(s)
		}
	}
	t.insertEvents(saleID, events, false)
	armed := t.insertTimer(changes.Placed, "?", saleID)
	t.Exec("COMMIT")
	err := t.Run(ctx, conn)
	if armed {
		l.TimersLeft.Ring()
	}
	if events.count() > 0 {
		l.EventsLeft.Ring()
	}
	return err
}

func commandsOf(calls []*call) []sale.Command {
	commands := make([]sale.Command, len(calls))
	for i, call := range calls {
		commands[i] = call.In
	}
	return commands
}
