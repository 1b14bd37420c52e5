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
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
)

// Queue is where timers come back when they are due.
const Queue = "expiry"

const (
	page = 1000

	beatInterval = time.Second
	// The relay looks for this instance's new timers often, which costs nothing, and
	// in MySQL for those that others left behind, which also keeps one of the
	// ledger's connections open for a lone buyer.
	relayInterval  = 100 * time.Millisecond
	orphanInterval = 300 * time.Millisecond
	relayLease     = 5 * time.Second
	// RabbitMQ gets a head start of sweepAfter. With sweepInterval, that is within P5's 5 s.
	sweepAfter    = 2 * time.Second
	sweepInterval = time.Second
)

// Expirer is one instance's part in expiry. Any number run side by side.
type Expirer struct {
	ledger  *ledger.Ledger
	broker  *mq.Client
	log     *slog.Logger
	firings *batch.Batcher[firing, []int64, struct{}]
}

// New returns an Expirer.
func New(l *ledger.Ledger, broker *mq.Client, log *slog.Logger) *Expirer {
	e := &Expirer{ledger: l, broker: broker, log: log}
	e.firings = batch.New(e.fireBatch, batch.Options[[]int64]{MaxBatch: bundlesPerBatch})
	for _, by := range []string{"rabbitmq", "sweeper"} {
		metrics.Expiries.WithLabelValues(by) // an alert sees a rise only in a series that was there before
	}
	return e
}

// Run works until ctx ends.
func (e *Expirer) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { program.Repeat(ctx, e.log, "heartbeat", beatInterval, e.ledger.Beat) })
	loops.Go(func() {
		program.Repeat(ctx, e.log, "relay of timers", relayInterval, e.ledger.TimersLeft.Step(orphanInterval, e.relay))
	})
	loops.Go(func() { program.Repeat(ctx, e.log, "sweeper", sweepInterval, e.sweep) })
	loops.Go(func() { e.broker.Consume(ctx, Queue, e.receive) })
	loops.Wait()
	e.firings.Close()
}

func (e *Expirer) relay(ctx context.Context) (more bool, err error) {
	published, err := e.ledger.RelayTimers(ctx, page, relayLease, func(timers []ledger.Timer) error {
		var messages []mq.Message
		for _, b := range bundles(timers) {
			body, err := json.Marshal(b)
			if err != nil {
				return err
			}
			messages = append(messages, mq.Message{Body: body, Delay: b.dueAt.Sub(e.ledger.Now())})
		}
		return e.broker.Publish(ctx, Queue, messages...)
	})
	return published == page, err
}

func (e *Expirer) receive(ctx context.Context, body []byte) error {
	var b bundle
	if err := json.Unmarshal(body, &b); err != nil {
		return fmt.Errorf("%w: %w", mq.ErrUnreadable, err)
	}
	if len(b.FirstSeqs) == 0 {
		return fmt.Errorf("%w: it names no timers", mq.ErrUnreadable)
	}
	err := e.fire(ctx, b, "rabbitmq")
	if err != nil && !errors.Is(err, errDamaged) {
		return fmt.Errorf("%w: %w", mq.ErrOutage, err)
	}
	return err
}

func (e *Expirer) sweep(ctx context.Context) error {
	timers, err := e.ledger.OverdueTimers(ctx, sweepAfter, page)
	if err != nil {
		return err
	}
	var firing errgroup.Group
	for _, b := range bundles(timers) {
		firing.Go(func() error {
			if err := e.fire(ctx, b, "sweeper"); !errors.Is(err, errDamaged) {
				return err
			}
			return nil // fire has logged it
		})
	}
	if err := firing.Wait(); err != nil || len(timers) < page {
		return err
	}
	return program.ErrMore
}
