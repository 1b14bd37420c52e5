package outbox

import (
	"context"
	"fmt"

	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// Replay puts all of a sale's events into the outbox again, and returns how many.
// They take the same path as the first time, and so have the same bytes.
func (o Outbox) Replay(ctx context.Context, s *sale.Sale) (count int, err error) {
	err = replay(ctx, o.Ledger, s, ledger.OrderQuery{Sale: s.ID}, &count)
	for _, refund := range []string{"due", "done"} { // in this order, one that is marked meanwhile is not missed
		if err == nil {
			err = replay(ctx, o.Ledger, s, ledger.PaymentQuery{SaleNumber: s.Number, Refund: refund}, &count)
		}
	}
	if err != nil {
		return 0, fmt.Errorf("replay events: %w", err)
	}
	return count, nil
}

func replay[T interface{ Events() []sale.Event }](
	ctx context.Context, l *ledger.Ledger, s *sale.Sale, subjects ledger.Query[T], count *int,
) error {
	return ledger.Walk(ctx, l, l.DB, subjects, func(page []T) error {
		var events []sale.Event
		for _, subject := range page {
			events = append(events, subject.Events()...)
		}
		*count += len(events)
		var write ledger.Trip
		write.InsertEvents(s.Number, events, true)
		defer l.NewEvents.Notify()
		return l.DB.Commit(ctx, &write.Trip)
	})
}
