package mq

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	prefetch = 256
	// maxFailures puts retries on the first three rungs: 250 ms, 1 s and 4 s.
	maxFailures = 4
	outageDelay = time.Second
	idleLimit   = 5 * time.Second
)

var (
	// ErrOutage marks a handler's error as no fault of the message, which is
	// then held and retried every second for as long as it takes, and never parked.
	ErrOutage = errors.New("mq: a dependency is down")
	// ErrUnreadable marks a handler's error as one that no retry can mend. The
	// message is parked at once.
	ErrUnreadable = errors.New("mq: unreadable message")
)

// Handler does a message's work. It may see a message more than once.
type Handler func(ctx context.Context, body []byte) error

// Consume hands each message of queue to handle once it is due, up to 256 at a
// time, until ctx ends. A message that fails is retried with growing delays, and
// after four failures is parked, with its reason, in "<namespace>.<queue>.parked".
func (c *Client) Consume(ctx context.Context, queue string, handle Handler) {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.MaxInterval = 100*time.Millisecond, time.Second
	down := false
	for {
		err := c.consumeOnce(ctx, queue, handle, func() {
			if down {
				c.log.Info("RabbitMQ is back", "queue", queue)
			}
			down = false
			pause.Reset()
		})
		if ctx.Err() == nil && !down {
			down = true
			c.log.Warn("RabbitMQ is failing; reconnecting", "queue", queue, "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause.NextBackOff()):
		}
	}
}

// consumeOnce consumes until something fails. Whatever it has not acknowledged
// by then, RabbitMQ delivers again.
func (c *Client) consumeOnce(ctx context.Context, queue string, handle Handler, connected func()) error {
	l, err := c.dial(ctx)
	if err != nil {
		return err
	}
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer l.close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	deliveries, err := c.subscribe(ctx, l, queue)
	if err != nil {
		return err
	}
	connected()
	var working atomic.Int64
	for {
		select {
		case <-time.After(idleLimit):
			if working.Load() > 0 {
				continue
			}
			if deliveries, err = c.resubscribe(ctx, l, queue); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		case delivery, ok := <-deliveries:
			if !ok {
				return errors.New("the connection closed or the queue was deleted")
			}
			working.Add(1)
			handlers.Go(func() {
				defer working.Add(-1)
				if err := c.process(ctx, queue, delivery, handle); err != nil {
					fail(err)
				}
			})
		}
	}
}

func (c *Client) subscribe(ctx context.Context, l *link, queue string) (<-chan amqp.Delivery, error) {
	defer l.limit(ctx)()
	if _, err := c.declareWork(l, queue); err != nil {
		return nil, err
	}
	if err := l.Qos(prefetch, 0, false); err != nil {
		return nil, err
	}
	return l.Consume(c.workQueue(queue), "", false, false, false, false, nil)
}

// resubscribe starts again on a new channel. When a quorum queue is deleted and
// declared again, RabbitMQ 3.10 may keep its old consumer, deliver nothing to it,
// and report nothing amiss. Silence is the only sign.
func (c *Client) resubscribe(ctx context.Context, l *link, queue string) (<-chan amqp.Delivery, error) {
	defer l.limit(ctx)()
	if err := l.renewChannel(); err != nil {
		return nil, err
	}
	return c.subscribe(ctx, l, queue)
}

// process acknowledges a delivery only once it is done or safe in another queue.
func (c *Client) process(ctx context.Context, queue string, delivery amqp.Delivery, handle Handler) error {
	e := open(queue, delivery)
	if !time.Now().Before(e.due) {
		err := outlastOutage(ctx, e.body, handle)
		if err == nil {
			return delivery.Ack(false)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		e = c.afterFailure(e, err)
	}
	if err := c.send(ctx, e); err != nil {
		return err
	}
	return delivery.Ack(false)
}

// outlastOutage holds the message, so that the prefetch keeps the rest of a backlog in RabbitMQ.
func outlastOutage(ctx context.Context, body []byte, handle Handler) error {
	for {
		if err := handle(ctx, body); !errors.Is(err, ErrOutage) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(outageDelay):
		}
	}
}

func (c *Client) afterFailure(e envelope, err error) envelope {
	if e.failures++; e.failures >= maxFailures || errors.Is(err, ErrUnreadable) {
		return c.parking(e.queue, e.body, err.Error())
	}
	e.due = time.Now().Add(shortestRung << (2 * max(0, e.failures-1)))
	return e
}
