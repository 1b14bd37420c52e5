package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/pkg/mq"
)

// maxEventBytes is far more than an order can fill, and keeps a batch within MySQL's packet.
const maxEventBytes = 32 << 10

type intake struct {
	shipment
	event []byte
}

// receive returns, and so acknowledges, only after the commit. If we die before
// that, the event comes again and meets the table's key.
func (s *Service) receive(ctx context.Context, event []byte) error {
	if len(event) > maxEventBytes {
		return fmt.Errorf("%w: it is over %d KiB", mq.ErrUnreadable, maxEventBytes>>10)
	}
	shipment, err := shipmentOf(event)
	if err != nil {
		return fmt.Errorf("%w: %w", mq.ErrUnreadable, err)
	}
	_, err = s.intakes.Do(ctx, struct{}{}, intake{shipment, event})
	if err == nil {
		s.stored.Notify()
	} else if !errors.Is(err, database.ErrRejected) && ctx.Err() == nil {
		s.outageLog.Do(func() { s.log.Warn("cannot store shipments; their events wait", "error", err) })
		return fmt.Errorf("%w: %w", mq.ErrOutage, err)
	}
	return err
}

// storeIntakes leaves a known shipment as it is, unless its delivery was parked:
// the dead letter is its event, so replaying that starts the delivery again.
func storeIntakes(t *database.Trip, intakes []intake) {
	batchEvents.Observe(float64(len(intakes)))
	// One lock order for all instances.
	slices.SortFunc(intakes, func(a, b intake) int { return cmp.Compare(a.OrderID, b.OrderID) })
	var values []any
	for _, in := range intakes {
		delivery := pending
		if in.Drill {
			delivery = withheld
		}
		values = append(values, []byte(in.OrderID), []byte(in.Sale), in.Quantity, in.event, delivery, in.Drill)
	}
	// The assignments run in order, so delivery comes last.
	t.Exec(`INSERT INTO shipments (order_id, sale, quantity, event, delivery, created_at, deliver_at)
		VALUES `+strings.Repeat(`, (?, ?, ?, ?, ?, NOW(6), IF(?, NULL, NOW(6)))`, len(intakes))[1:]+`
		ON DUPLICATE KEY UPDATE
			deliver_at = IF(delivery = 'parked', NOW(6), deliver_at),
			failures = IF(delivery = 'parked', 0, failures),
			failing_since = IF(delivery = 'parked', NULL, failing_since),
			delivery = IF(delivery = 'parked', 'pending', delivery)`, values...)
}
