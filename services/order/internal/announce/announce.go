// Package announce relays the outbox's events to RabbitMQ (P6). Any number of
// instances do so side by side.
package announce

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/seckill-go/seckill/internal/events"
	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	// The relay looks for this instance's new events often, which costs nothing,
	// and in MySQL for those that others left behind.
	interval       = 50 * time.Millisecond
	orphanInterval = time.Second
	lease          = 5 * time.Second
)

// data is what an event carries: an order and the sale's version, or a refund.
type data struct {
	Order   *sale.Order   `json:"order,omitzero"`
	Version int64         `json:"version,omitzero"`
	Refund  *sale.Payment `json:"refund,omitzero"`
	Drill   bool          `json:"drill,omitzero"`
}

// Run relays until ctx ends.
func Run(ctx context.Context, l *ledger.Ledger, broker *mq.Client, log *slog.Logger) {
	program.Repeat(ctx, log, "relay of events", interval, l.EventsLeft.Step(orphanInterval, func(ctx context.Context) (bool, error) {
		return l.RelayEvents(ctx, lease, func(all []*ledger.Happenings) error { return publish(ctx, broker, all) })
	}))
}

func publish(ctx context.Context, broker *mq.Client, all []*ledger.Happenings) error {
	var encoded []mq.Event
	for _, happenings := range all {
		for _, event := range eventsOf(happenings) {
			message, err := event.Encode(event.Data.paymentID())
			if err == nil {
				encoded = append(encoded, message)
				continue
			}
			// A damaged row must not hold back the events around it.
			reason := fmt.Sprintf("%s cannot be written: %v. Mend the order's row, replay the sale's events, and discard this.", event.Type, err)
			if err := broker.Park(ctx, events.Dispatch.Queue, []byte(event.Subject), reason); err != nil {
				return err
			}
		}
	}
	if err := broker.Announce(ctx, encoded...); err != nil {
		return err
	}
	for _, event := range encoded {
		metrics.EventsPublished.WithLabelValues(event.Topic).Inc()
	}
	return nil
}

func eventsOf(h *ledger.Happenings) (all []events.Event[data]) {
	for _, order := range h.Ended {
		all = append(all, events.Event[data]{
			Type: "order." + string(order.Status), Subject: order.ID.String(), Time: order.EndedAt, Drill: h.Drill,
			Data: data{Order: order, Version: order.Version, Drill: h.Drill},
		})
	}
	for _, refund := range h.Refunds {
		all = append(all, events.Event[data]{
			Type: events.RefundDue, Subject: refund.OrderID, Time: refund.ReceivedAt, Drill: h.Drill,
			Data: data{Refund: &refund, Drill: h.Drill},
		})
	}
	return all
}

func (d data) paymentID() string {
	if d.Refund != nil {
		return d.Refund.ID
	}
	return d.Order.PaymentID
}
