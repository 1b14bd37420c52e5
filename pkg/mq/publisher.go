package mq

import (
	"context"
	"errors"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/seckill-go/seckill/pkg/batch"
)

// publisher has a connection of its own, because an alarm blocks the whole
// connection that publishes.
type publisher struct {
	*link
	returns  chan amqp.Return
	declared map[string]bool // by name, on this connection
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
	c.publisher = &publisher{link: l, returns: l.NotifyReturn(make(chan amqp.Return, 1)), declared: map[string]bool{}}
	return l.Confirm(false)
}

func (c *Client) publishConfirmed(ctx context.Context, envelopes []envelope) error {
	p := c.publisher
	defer p.abortWith(ctx)()
	confirms := make([]*amqp.DeferredConfirmation, len(envelopes))
	for i, e := range envelopes {
		to, err := c.route(e)
		if err != nil {
			return err
		}
		const immediate = false
		confirms[i], err = p.PublishWithDeferredConfirm(to.exchange, to.key, to.mandatory, immediate, e.publishing())
		if err != nil {
			return err
		}
		if len(p.returns) > 0 {
			return errReturned
		}
	}
	for _, confirm := range confirms {
		select {
		case <-confirm.Done():
		case _, returned := <-p.returns:
			if returned {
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

type destination struct {
	exchange, key string
	mandatory     bool
}

// route says where e goes, having declared what it will pass through. The work
// queue comes first: a rung retries a missing target only every 3 minutes.
func (c *Client) route(e envelope) (destination, error) {
	p := c.publisher
	if e.event != nil {
		subscribed := slices.ContainsFunc(c.subscriptions, func(s Subscription) bool {
			return s.Topic == e.event.Topic
		})
		err := p.once("events", func() error { return c.declareEvents(p.link) })
		return destination{c.eventExchange(), e.event.Topic, subscribed}, err
	}
	err := p.once("queue "+e.queue, func() error {
		_, err := c.declareWork(p.link, e.queue)
		return err
	})
	delay := time.Until(e.due)
	if err != nil || delay <= 0 {
		return destination{c.workExchange(), e.queue, true}, err
	}
	rung := rungFor(delay)
	err = p.once("rung "+rung.String(), func() error { return c.declareRung(p.link, rung) })
	return destination{c.rungName(rung), e.queue, true}, err
}

// once declares something once a connection. After an error the connection is dropped.
func (p *publisher) once(name string, declare func() error) error {
	if p.declared[name] {
		return nil
	}
	p.declared[name] = true
	return declare()
}
