// Package ledger keeps the record of truth in MySQL. Start with transact.go,
// which turns a batch of commands into one transaction.
package ledger

import (
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/internal/lease"
	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	// maxBatch is enough to spread a commit's cost thin. Larger batches gather a whole
	// crowd, which then waits for MySQL together and leaves the processors idle.
	maxBatch = 256
	// maxTransactions is how many sales an instance works on at once. The others
	// gather larger batches meanwhile, which cost MySQL less than more transactions would.
	maxTransactions = 8
	// cachedTerms is how many sales' terms an instance remembers.
	cachedTerms = 10_000
)

// Ledger is the order service's database.
type Ledger struct {
	// DB is shared with the outbox and the audit.
	DB *database.DB
	// NewTimers and NewEvents are notified when this instance has written to the outbox.
	NewTimers, NewEvents lease.Notifier
	// OnCommit, if set, is given the sale as each transaction left it, before any caller is answered.
	OnCommit func(*Snapshot)

	commands   *batch.Batcher[string, request, Result]
	orderReads *batch.Batcher[string, orderRead, []*sale.Order]

	terms       *otter.Cache[string, *saleRow] // by sale id
	clockOffset atomic.Int64
	lastRush    atomic.Pointer[time.Time]
}

// Trip is a round trip to MySQL, with a method for each statement that the ledger knows.
type Trip struct{ database.Trip }

// New returns a Ledger, which takes db as its own.
func New(db *database.DB) *Ledger {
	l := &Ledger{DB: db, terms: otter.Must(&otter.Options[string, *saleRow]{MaximumSize: cachedTerms})}
	l.commands = batch.New(l.runBatch, batch.Options[request]{
		MaxBatch:   maxBatch,
		MaxRunning: maxTransactions,
		// A crowd of buyers must not keep payments waiting.
		Urgent: func(r request) bool { return !r.isPurchase() },
	})
	l.orderReads = batch.New(l.readOrderBatch, batch.Options[orderRead]{})
	return l
}

// Close finishes the batches under way and disconnects.
func (l *Ledger) Close() error {
	l.commands.Close()
	l.orderReads.Close()
	return l.DB.Close()
}
