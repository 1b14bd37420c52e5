// Package outbox carries to RabbitMQ the rows that the ledger's transactions leave
// behind: events (P6) and timers (P5). Any number of instances do so side by side.
package outbox

import (
	"context"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
)

// leaseTerm is how long a row waits for another instance if its relay fails or dies.
const leaseTerm = 5 * time.Second

// Outbox is one instance's way to those rows.
type Outbox struct {
	Ledger *ledger.Ledger
	Broker *mq.Client
}

// Ages are how long the oldest event and the oldest timer have waited for
// RabbitMQ. Replayed events do not count.
func (o Outbox) Ages(ctx context.Context) (events, timers time.Duration, err error) {
	err = o.Ledger.DB.QueryRowContext(ctx, `SELECT
		(SELECT TIMESTAMPDIFF(MICROSECOND, created_at, NOW(6))
			FROM outbox_events FORCE INDEX (PRIMARY) WHERE NOT replay ORDER BY number LIMIT 1),
		(SELECT TIMESTAMPDIFF(MICROSECOND, MIN(armed_at), NOW(6))
			FROM outbox_timers WHERE publish_at IS NOT NULL)`).Scan(database.Micros(&events), database.Micros(&timers))
	return events, timers, err
}
