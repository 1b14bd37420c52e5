package ledger

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	// runToGuess is how long a run must be before we guess that it goes on. Instances
	// that share a sale seldom get one, and so seldom lose a round trip to a wrong guess.
	runToGuess = 8
	// maxGuessAge is how far an order's time may lie before the lock that it was stored under.
	maxGuessAge = 100 * time.Millisecond
	// idleRun is how long a run is remembered after its last transaction.
	idleRun = time.Minute
)

// run is this instance's latest transactions on a sale, as long as each sold to
// all its callers and no other came between them. Only the sale's batch uses it.
type run struct {
	length int
	after  *Snapshot
	buyers *Buyers // they outlive a run, so that the next need only catch up
}

// note takes a committed transaction into the run, or ends the run.
func (r *run) note(book *sale.Book, commands int, after *Snapshot) {
	if !soldToAll(book, commands) {
		r.length = 0
		return
	}
	if r.length > 0 && after.Sale.Version != r.after.Sale.Version+1 {
		r.length = 0
	}
	r.length, r.after = r.length+1, after
}

func soldToAll(book *sale.Book, commands int) bool {
	placed := book.Changes.Placed
	return commands > 0 && len(placed) == commands && !slices.ContainsFunc(placed, func(o *sale.Order) bool { return o.Status != sale.Pending })
}

var errNoGuess = errors.New("the batch must be decided under the lock")

// commitOnGuess saves the round trip that reads. It guesses that the run goes on,
// and decides a batch of new buyers on the sale as we left it. MySQL checks the
// guess under the row's lock before it stores anything. No refusal rests on a guess.
func (l *Ledger) commitOnGuess(ctx context.Context, r *run, calls []*call) (err error) {
	commands := commandsOf(calls)
	if r.length < runToGuess || slices.ContainsFunc(commands, isUrgent) {
		return errNoGuess
	}
	s := *r.after.Sale
	s.Items = slices.Clone(s.Items)
	if r.buyers, _, err = l.CatchUp(ctx, r.buyers, &s); err != nil {
		return err
	}
	if r.buyers.last != s.LastOrder() || slices.ContainsFunc(sale.NeedsOf(commands).Buyers, r.buyers.MayHave) {
		return errNoGuess
	}
	after := &Snapshot{Sale: &s, Now: l.Now(), Began: time.Now()}
	if after.Now.Before(r.after.Now) {
		after.Now = r.after.Now
	}
	book := sale.Open(&s, after.Now, sale.Records{})
	outcomes := book.Apply(commands)
	if !soldToAll(book, len(calls)) {
		return errNoGuess
	}

	if err := l.storeGuess(ctx, r, book); err != nil {
		r.length = 0
		return err
	}
	for _, order := range book.Changes.Placed {
		r.buyers.add(order.ID, order.Buyer)
	}
	r.note(book, len(calls), after)
	l.answer(calls, outcomes, book, after)
	return nil
}

// storeGuess commits a book if the sale is still as the run left it, and still open.
func (l *Ledger) storeGuess(ctx context.Context, r *run, book *sale.Book) error {
	s, until := book.Sale, book.Now.Add(maxGuessAge)
	if s.State(until) == sale.StateEnded {
		until = s.EndsAt.Add(-time.Microsecond)
	}
	var t trip
	t.updateSale(s, `AND version = ? AND last_nonce = ? AND SYSDATE(6) BETWEEN ? AND ?`,
		r.after.Sale.Version, r.after.Sale.LastNonce[:], book.Now, until)
	// If that changed no row, the timer gets no sale, and its error ends the trip.
	t.insertTimer(book.Changes.Placed, `IF(ROW_COUNT() = 1, ?, NULL)`, s.ID)
	t.insertOrders(s, book.Changes.Placed)
	t.Exec("COMMIT")
	// As in transact, the pool's socket timeouts bound the trip.
	err := l.db.InTransaction(ctx, func(conn *sql.Conn) error { return t.Run(context.WithoutCancel(ctx), conn) })
	l.TimersLeft.Ring()
	if database.IsNull(err) {
		metrics.Guesses.WithLabelValues("wrong").Inc()
		return errNoGuess
	} else if err == nil {
		metrics.Guesses.WithLabelValues("right").Inc()
	}
	return err
}
