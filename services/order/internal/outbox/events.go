package outbox

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/internal/events"
	"github.com/seckill-go/seckill/internal/lease"
	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/services/order/internal/api/wire"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// eventRow is a row of outbox_events.
type eventRow struct {
	kind     sale.EventType
	seqs     []int64
	payments []string
	saleID   string
	drill    bool
}

// RelayEvents publishes events until ctx ends.
func (o Outbox) RelayEvents(ctx context.Context, log *slog.Logger) {
	lease.Loop[eventRow]{
		Name: "relay of events", DB: o.Ledger.DB, Term: leaseTerm,
		Notifier: &o.Ledger.NewEvents, Interval: 50 * time.Millisecond, PollInterval: time.Second,
		Table: "outbox_events", DueColumn: "publish_at", Key: "number = ?",
		// Subqueries, since a join would lock the sale's row.
		Select: `SELECT e.number, e.type, e.seqs, e.payments,
				COALESCE((SELECT id FROM sales s WHERE s.number = e.sale_number), ''),
				COALESCE((SELECT drill FROM sales s WHERE s.number = e.sale_number), FALSE)
			FROM outbox_events e FORCE INDEX (by_publish)
			WHERE replay IN (FALSE, TRUE) AND publish_at <= NOW(6)
			ORDER BY replay, publish_at`,
		Scan: func(rows *sql.Rows) (r eventRow, key []any, err error) {
			var number int64
			err = rows.Scan(&number, &r.kind, database.JSON(&r.seqs), database.JSON(&r.payments), &r.saleID, &r.drill)
			return r, []any{number}, err
		},
		// RabbitMQ confirms this many well within a lease.
		Room: func(context.Context) int { return 1000 },
		Size: func(r eventRow) int { return len(r.seqs) + len(r.payments) },
		Work: o.publishEvents,
		// By key, never by range: a row with a lower number may commit later.
		Finish: `DELETE e FROM outbox_events e FORCE INDEX (PRIMARY) WHERE`,
	}.Run(ctx, log)
}

// publishEvents builds the events from what the rows name, which it reads in one round trip.
func (o Outbox) publishEvents(ctx context.Context, rows []eventRow) error {
	var read ledger.Trip
	found := make([]sale.Records, len(rows))
	for i, row := range rows {
		read.ReadOrders(row.saleID, nil, row.seqs, &found[i].Orders)
		read.ReadPayments(row.payments, &found[i].Payments)
	}
	if err := read.Run(ctx, o.Ledger.DB); err != nil {
		return fmt.Errorf("read events: %w", err)
	}

	var messages []mq.Event
	for i, row := range rows {
		for _, order := range found[i].Orders {
			message, err := wire.OrderEvent(row.kind, order, row.drill)
			if err == nil {
				messages = append(messages, message)
			} else if err := o.parkDamaged(ctx, row.kind, order, err); err != nil {
				return err
			}
		}
		for _, payment := range found[i].Payments {
			message, err := wire.RefundEvent(row.kind, payment, row.drill)
			if err != nil {
				return err
			}
			messages = append(messages, message)
		}
	}
	if err := o.Broker.Announce(ctx, messages...); err != nil {
		return err
	}
	for _, message := range messages {
		metrics.EventsPublished.WithLabelValues(message.Topic).Inc()
	}
	return nil
}

// parkDamaged keeps a damaged row from holding back the events around it.
func (o Outbox) parkDamaged(ctx context.Context, kind sale.EventType, order *sale.Order, cause error) error {
	const advice = "Mend the order's row, replay the sale's events, and discard this."
	reason := fmt.Sprintf("%s cannot be written: %v. %s", kind, cause, advice)
	return o.Broker.Park(ctx, events.Dispatch.Queue, []byte(order.ID.String()), reason)
}
