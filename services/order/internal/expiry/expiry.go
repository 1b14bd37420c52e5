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

	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
)

const (
	queue = "expiry"
	page  = 1000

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
	retryInterval = 500 * time.Millisecond
)

// Expirer is one instance's part in expiry. Any number run side by side.
type Expirer struct {
	ledger  *ledger.Ledger
	flow    *flow.Flow
	broker  *mq.Client
	log     *slog.Logger
	firings *batch.Batcher[firing, []int64, struct{}]
}

// New returns an Expirer.
func New(l *ledger.Ledger, f *flow.Flow, broker *mq.Client, log *slog.Logger) *Expirer {
	e := &Expirer{ledger: l, flow: f, broker: broker, log: log}
	e.firings = batch.New(e.fireBatch, batch.Options[[]int64]{MaxBatch: bundlesPerBatch})
	return e
}

// Run works until ctx ends.
func (e *Expirer) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { e.repeat(ctx, "heartbeat", beatInterval, e.ledger.Beat) })
	loops.Go(func() { e.repeat(ctx, "relay", relayInterval, e.relay()) })
	loops.Go(func() { e.repeat(ctx, "sweeper", sweepInterval, e.sweep) })
	loops.Go(func() { e.broker.Consume(ctx, queue, e.receive) })
	loops.Wait()
	e.firings.Close()
}

// errMore makes repeat go on at once.
var errMore = errors.New("there is more to do")

// repeat runs step at intervals, and logs when it starts and stops failing.
func (e *Expirer) repeat(ctx context.Context, name string, interval time.Duration, step func(context.Context) error) {
	for failing := false; ; {
		stepCtx, cancel := context.WithTimeout(ctx, ledger.Timeout)
		err := step(stepCtx)
		cancel()
		pause := interval
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, errMore):
			continue
		case err != nil:
			if !failing {
				e.log.Warn("the "+name+" is failing", "error", err)
			}
			pause = retryInterval
		case failing:
			e.log.Info("the " + name + " is working again")
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (e *Expirer) relay() func(context.Context) error {
	var drained time.Time
	return func(ctx context.Context) error {
		if !e.ledger.TimersArmed() && time.Since(drained) < orphanInterval {
			return nil
		}
		drained = time.Time{}
		published, err := e.ledger.RelayTimers(ctx, page, relayLease, func(timers []ledger.Timer) error {
			var messages []mq.Message
			for _, b := range bundles(timers) {
				body, err := json.Marshal(b)
				if err != nil {
					return err
				}
				messages = append(messages, mq.Message{Body: body, Delay: b.dueAt.Sub(e.ledger.Now())})
			}
			return e.broker.Publish(ctx, queue, messages...)
		})
		if published == page {
			return errMore
		}
		if err == nil {
			drained = time.Now()
		}
		return err
	}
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
	return errMore
}
