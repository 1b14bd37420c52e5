// Package expiry ends unpaid orders on time (P5).
//
// Each transaction that places orders writes a timer into the outbox. The relay
// sends it through RabbitMQ's delay queues, and it comes back when it is due. A
// timer is only a hint: the ledger decides what expires, and a sweeper fires the
// timers that RabbitMQ has not brought back.
package expiry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/outbox"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	// RabbitMQ gets a head start of sweepAfter. With sweepInterval, that is within P5's 5 s.
	sweepAfter    = 2 * time.Second
	sweepInterval = time.Second
)

// expirer is one instance's part in expiry. Any number run side by side.
type expirer struct {
	outbox.Outbox
	log     *slog.Logger
	firings *batch.Batcher[firing, []int64, struct{}]
}

// Run fires timers until ctx ends.
func Run(ctx context.Context, box outbox.Outbox, log *slog.Logger) {
	e := &expirer{Outbox: box, log: log}
	e.firings = batch.New(e.fireBatch, batch.Options[[]int64]{MaxBatch: bundlesPerBatch})
	defer e.firings.Close()
	for _, by := range []string{"rabbitmq", "sweeper"} {
		metrics.Expiries.WithLabelValues(by) // an alert sees a rise only in a series that was there before
	}
	var loops sync.WaitGroup
	loops.Go(func() { program.Repeat(ctx, log, "sweeper", sweepInterval, e.sweep) })
	loops.Go(func() { e.Broker.Consume(ctx, outbox.TimerQueue, e.receive) })
	loops.Wait()
}

func (e *expirer) receive(ctx context.Context, body []byte) error {
	var b outbox.Bundle
	if err := json.Unmarshal(body, &b); err != nil {
		return fmt.Errorf("%w: %w", mq.ErrUnreadable, err)
	}
	if len(b.FirstSeqs) == 0 {
		return fmt.Errorf("%w: it names no timers", mq.ErrUnreadable)
	}
	if b.SaleNumber == 0 { // it was queued before sales had numbers
		snapshot, err := e.Ledger.Snapshot(ctx, b.Sale)
		if errors.Is(err, sale.ErrSaleNotFound) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w: %w", mq.ErrOutage, err)
		}
		b.SaleNumber = snapshot.Sale.Number
	}
	err := e.fire(ctx, b, "rabbitmq")
	if err != nil && !errors.Is(err, errDamaged) {
		return fmt.Errorf("%w: %w", mq.ErrOutage, err)
	}
	return err
}

func (e *expirer) sweep(ctx context.Context) error {
	bundles, more, err := e.Overdue(ctx, sweepAfter)
	if err != nil {
		return fmt.Errorf("read overdue timers: %w", err)
	}
	var firing errgroup.Group
	for _, b := range bundles {
		firing.Go(func() error {
			if err := e.fire(ctx, b, "sweeper"); !errors.Is(err, errDamaged) {
				return err
			}
			return nil // fire has logged it
		})
	}
	if err := firing.Wait(); err != nil || !more {
		return err
	}
	return program.ErrMore
}
