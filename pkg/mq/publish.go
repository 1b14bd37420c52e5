package mq

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/seckill-go/seckill/pkg/batch"
)

// Message is a piece of work.
type Message struct {
	Body []byte
	// Delay is how long to keep it from the consumer.
	Delay time.Duration
}

// The headers that carry an envelope. RabbitMQ's own x-death is never copied:
// 3.10 takes a copied one for a cycle and drops the message.
const (
	dueHeader      = "due"
	failuresHeader = "failures"
	reasonHeader   = "reason"
)

// envelope is a message on its way.
type envelope struct {
	queue    string
	body     []byte
	due      time.Time
	failures int64
	reason   string // of the last failure
}

// Publish returns nil once RabbitMQ has confirmed that every message is in a
// queue. After an error, some may be.
func (c *Client) Publish(ctx context.Context, queue string, messages ...Message) error {
	envelopes := make([]envelope, len(messages))
	for i, message := range messages {
		envelopes[i] = envelope{queue: queue, body: message.Body, due: time.Now().Add(message.Delay)}
	}
	return c.send(ctx, envelopes...)
}

func (c *Client) send(ctx context.Context, envelopes ...envelope) error {
	if _, err := c.publishes.Do(ctx, struct{}{}, envelopes); err != nil {
		return fmt.Errorf("mq: publish: %w", err)
	}
	return nil
}

// publisher has a connection of its own, because an alarm blocks the whole
// connection that publishes.
type publisher struct {
	*link
	returns chan amqp.Return
	queues  map[string]bool
	rungs   map[time.Duration]bool
}

func (c *Client) publishBatch(_ struct{}, calls []*batch.Call[[]envelope, struct{}]) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if c.publisher == nil || c.publisher.IsClosed() {
		if err := c.connectPublisher(ctx); err != nil {
			return err
		}
	}
	var envelopes []envelope
	for _, call := range calls {
		envelopes = append(envelopes, call.In...)
	}
	err := c.publishConfirmed(ctx, envelopes)
	if err != nil {
		// The next connection declares everything again, in case that was the cause.
		c.disconnectPublisher()
	}
	return err
}

func (c *Client) disconnectPublisher() {
	if c.publisher != nil {
		c.publisher.close()
		c.publisher = nil
	}
}

func (c *Client) connectPublisher(ctx context.Context) error {
	c.disconnectPublisher()
	l, err := c.dial(ctx)
	if err != nil {
		return err
	}
	defer l.abortWith(ctx)()
	c.publisher = &publisher{link: l, returns: l.NotifyReturn(make(chan amqp.Return, 1)), queues: map[string]bool{}, rungs: map[time.Duration]bool{}}
	return l.Confirm(false)
}

func (c *Client) publishConfirmed(ctx context.Context, envelopes []envelope) error {
	p := c.publisher
	defer p.abortWith(ctx)()
	confirms := make([]*amqp.DeferredConfirmation, len(envelopes))
	for i, e := range envelopes {
		exchange, err := c.route(e)
		if err != nil {
			return err
		}
		const mandatory, immediate = true, false
		if confirms[i], err = p.PublishWithDeferredConfirm(exchange, e.queue, mandatory, immediate, amqp.Publishing{
			DeliveryMode: amqp.Persistent,
			Headers:      amqp.Table{dueHeader: e.due.UnixMicro(), failuresHeader: e.failures, reasonHeader: e.reason},
			Body:         e.body,
		}); err != nil {
			return err
		}
		if len(p.returns) > 0 {
			return errReturned
		}
	}
	for _, confirm := range confirms {
		select {
		case <-confirm.Done():
		case _, open := <-p.returns:
			if open {
				return errReturned
			}
		}
		if !confirm.Acked() {
			return errors.New("RabbitMQ did not confirm")
		}
	}
	// A message that no queue took is confirmed too, just after its return.
	if len(p.returns) > 0 {
		return errReturned
	}
	return nil
}

var errReturned = errors.New("RabbitMQ returned a message: its queue is gone")

// route returns the exchange for e, having declared what e will pass through.
// The work queue comes first: a rung retries a missing target only every 3 minutes.
func (c *Client) route(e envelope) (exchange string, err error) {
	p := c.publisher
	if !p.queues[e.queue] {
		if err := c.declareWork(p.link, e.queue); err != nil {
			return "", err
		}
		p.queues[e.queue] = true
	}
	delay := time.Until(e.due)
	if delay <= 0 {
		return c.workExchange(), nil
	}
	rung := rungFor(delay)
	if !p.rungs[rung] {
		if err := c.declareRung(p.link, rung); err != nil {
			return "", err
		}
		p.rungs[rung] = true
	}
	return c.rungName(rung), nil
}
