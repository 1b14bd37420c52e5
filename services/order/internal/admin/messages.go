package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/internal/events"
	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/services/order/internal/api/wire"
	"github.com/seckill-go/seckill/services/order/internal/outbox"
)

// Queues are those that the two services work from.
var Queues = []string{events.Dispatch.Queue, outbox.TimerQueue}

// ErrBroker says which server is at fault, since nothing else here needs RabbitMQ.
var ErrBroker = errors.New("RabbitMQ, which failed")

func (a *Admin) pingBroker(ctx context.Context) error {
	_, err := a.outbox.Broker.Depth(ctx, outbox.TimerQueue)
	return err
}

// DeadLetters reads the oldest of the parked messages, and counts them all.
func (a *Admin) DeadLetters(ctx context.Context, limit int) (oldest []mq.Parked, total int, err error) {
	for _, queue := range Queues {
		parked, count, err := a.outbox.Broker.Parked(ctx, queue, limit)
		if err != nil {
			return nil, 0, fmt.Errorf("%w: %w", ErrBroker, err)
		}
		oldest, total = append(oldest, parked...), total+count
	}
	slices.SortStableFunc(oldest, func(a, b mq.Parked) int { return a.ParkedAt.Compare(b.ParkedAt) })
	return oldest[:min(len(oldest), limit)], total, nil
}

// ReplayDeadLetters sends some parked messages, or with no ids all, back to their queues.
func (a *Admin) ReplayDeadLetters(ctx context.Context, ids []string) (int, error) {
	return a.unpark(ctx, "dead_letters.replay", ids, a.outbox.Broker.Replay)
}

// DiscardDeadLetters deletes some parked messages.
func (a *Admin) DiscardDeadLetters(ctx context.Context, ids []string) (int, error) {
	return a.unpark(ctx, "dead_letters.discard", ids, a.outbox.Broker.Discard)
}

// unpark logs the request first: RabbitMQ cannot share a transaction with MySQL,
// and a record of what was tried is better than a change with none.
func (a *Admin) unpark(
	ctx context.Context, action string, ids []string, remove func(context.Context, string, ...string) (int, error),
) (removed int, err error) {
	promptly, cancel := context.WithTimeout(ctx, database.Timeout)
	defer cancel()
	if err := a.pingBroker(promptly); err != nil {
		return 0, fmt.Errorf("%w: %w", ErrBroker, err)
	}
	if err := a.ledger.Log(promptly, newChange(action, "", wire.Choice{IDs: &ids})); err != nil {
		return 0, err
	}
	for _, queue := range Queues {
		count, err := remove(ctx, queue, ids...)
		if removed += count; err != nil {
			return removed, fmt.Errorf("%w: %w", ErrBroker, err)
		}
	}
	return removed, nil
}

// ReplayEvents publishes all of a sale's events again, and returns how many.
func (a *Admin) ReplayEvents(ctx context.Context, saleID string) (int, error) {
	s, err := a.Sale(ctx, saleID)
	if err != nil {
		return 0, err
	}
	if err := a.ledger.Log(ctx, newChange("events.replay", saleID, struct{}{})); err != nil {
		return 0, err
	}
	return a.outbox.Replay(ctx, s)
}
