package outbox

import (
	"cmp"
	"context"
	"database/sql"
	"log/slog"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/internal/lease"
	"github.com/seckill-go/seckill/pkg/mq"
)

// TimerQueue is where timers come back when they are due.
const TimerQueue = "expiry"

const (
	bundleSpan      = 100 * time.Millisecond
	timersPerBundle = 128
)

// Bundle is timers of one sale that fall due together, and the body of a message.
// A steady trickle of orders makes a timer each; this spares RabbitMQ a message each.
type Bundle struct {
	Sale       string  `json:"sale"`
	SaleNumber int64   `json:"sale_number"`
	FirstSeqs  []int64 `json:"first_seqs"`

	firstDue, lastDue time.Time
}

// A subquery, since a join would lock the sale's row with the timer's.
const selectTimers = `SELECT COALESCE((SELECT id FROM sales WHERE number = sale_number), ''),
		sale_number, first_seq, due_at
	FROM outbox_timers `

// scanTimer reads a row as a bundle of one.
func scanTimer(rows *sql.Rows) (Bundle, error) {
	timer := Bundle{FirstSeqs: make([]int64, 1)}
	err := rows.Scan(&timer.Sale, &timer.SaleNumber, &timer.FirstSeqs[0], &timer.firstDue)
	timer.lastDue = timer.firstDue
	return timer, err
}

func bundle(timers []Bundle) (bundles []Bundle) {
	slices.SortFunc(timers, func(a, b Bundle) int {
		return cmp.Or(cmp.Compare(a.SaleNumber, b.SaleNumber), a.firstDue.Compare(b.firstDue))
	})
	for _, timer := range timers {
		if len(bundles) == 0 || !bundles[len(bundles)-1].take(timer) {
			bundles = append(bundles, timer)
		}
	}
	return bundles
}

func (b *Bundle) take(timer Bundle) bool {
	fits := timer.SaleNumber == b.SaleNumber &&
		timer.lastDue.Sub(b.firstDue) <= bundleSpan &&
		len(b.FirstSeqs) < timersPerBundle
	if fits {
		b.FirstSeqs, b.lastDue = append(b.FirstSeqs, timer.FirstSeqs...), timer.lastDue
	}
	return fits
}

// RelayTimers sends timers into the delay queues until ctx ends.
func (o Outbox) RelayTimers(ctx context.Context, log *slog.Logger) {
	lease.Loop[Bundle]{
		Name: "relay of timers", DB: o.Ledger.DB, Term: leaseTerm,
		// Polling this often also keeps one of the ledger's connections open for a lone buyer.
		Notifier: &o.Ledger.NewTimers, Interval: 100 * time.Millisecond, PollInterval: 300 * time.Millisecond,
		Table: "outbox_timers", DueColumn: "publish_at", Key: "sale_number = ? AND first_seq = ?",
		Select: selectTimers + `FORCE INDEX (by_publish) WHERE publish_at <= NOW(6) ORDER BY publish_at`,
		Scan: func(rows *sql.Rows) (Bundle, []any, error) {
			timer, err := scanTimer(rows)
			return timer, []any{timer.SaleNumber, timer.FirstSeqs[0]}, err
		},
		Work: o.publishTimers,
		// A timer that has fired and been armed again meanwhile is no longer leased, and is left alone.
		Finish: `UPDATE outbox_timers FORCE INDEX (PRIMARY) SET publish_at = NULL WHERE publish_at > NOW(6) AND`,
	}.Run(ctx, log)
}

func (o Outbox) publishTimers(ctx context.Context, timers []Bundle) error {
	var messages []mq.Message
	for _, b := range bundle(timers) {
		body, err := json.Marshal(b)
		if err != nil {
			return err
		}
		messages = append(messages, mq.Message{Body: body, Delay: b.lastDue.Sub(o.Ledger.Now())})
	}
	return o.Broker.Publish(ctx, TimerQueue, messages...)
}

// Overdue reads the first of the timers that were due more than by ago.
func (o Outbox) Overdue(ctx context.Context, by time.Duration) (bundles []Bundle, more bool, err error) {
	const page = 1000
	timers, err := database.Select(ctx, o.Ledger.DB, scanTimer,
		selectTimers+`WHERE due_at < NOW(6) - INTERVAL ? MICROSECOND ORDER BY due_at LIMIT ?`, by.Microseconds(), page)
	return bundle(timers), len(timers) == page, err
}
