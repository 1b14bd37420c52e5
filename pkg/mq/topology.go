package mq

import (
	"fmt"
	"math"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	shortestRung = 250 * time.Millisecond
	longestRung  = shortestRung << 20 // about three days
)

// rungFor is the longest TTL that does not overshoot delay, or else the shortest.
func rungFor(delay time.Duration) time.Duration {
	rung := shortestRung
	for rung < longestRung && rung*4 <= delay {
		rung *= 4
	}
	return rung
}

func (c *Client) workExchange() string          { return c.namespace + ".work" }
func (c *Client) eventExchange() string         { return c.namespace + ".events" }
func (c *Client) workQueue(queue string) string { return c.namespace + "." + queue }

// rungName names a rung's queue and its exchange. The TTL is in the name because
// a queue cannot be declared again with other arguments.
func (c *Client) rungName(rung time.Duration) string {
	return fmt.Sprintf("%s.delay.%dms", c.namespace, rung.Milliseconds())
}

// declareWork returns how many messages are ready in the queue.
func (c *Client) declareWork(l *link, queue string) (ready int, err error) {
	ready, err = declare(l, c.workExchange(), amqp.ExchangeDirect, c.workQueue(queue), queue, amqp.Table{
		// RabbitMQ 4 would drop a message after 20 deliveries, and 3.10 reads -1 as 0.
		"x-delivery-limit": int32(math.MaxInt32),
	})
	for _, s := range c.subscriptions {
		if err == nil && s.Queue == queue {
			err = bind(l, c.eventExchange(), amqp.ExchangeTopic, c.workQueue(queue), s.Topic)
		}
	}
	return ready, err
}

func (c *Client) declareEvents(l *link) error {
	for _, s := range c.subscriptions {
		if _, err := c.declareWork(l, s.Queue); err != nil {
			return err
		}
	}
	return declareExchange(l, c.eventExchange(), amqp.ExchangeTopic)
}

// declareRung uses a fanout exchange so that the routing key is free to name the
// work queue, which is where dead-lettering then takes the message.
func (c *Client) declareRung(l *link, rung time.Duration) error {
	_, err := declare(l, c.rungName(rung), amqp.ExchangeFanout, c.rungName(rung), "", amqp.Table{
		"x-message-ttl":          rung.Milliseconds(),
		"x-dead-letter-exchange": c.workExchange(),
		// Dead-lettering can lose messages unless both of these are set.
		"x-dead-letter-strategy": "at-least-once",
		"x-overflow":             "reject-publish",
	})
	return err
}

func declare(l *link, exchange, kind, queue, key string, arguments amqp.Table) (ready int, err error) {
	arguments["x-queue-type"] = "quorum"
	state, err := l.QueueDeclare(queue, true, false, false, false, arguments)
	if err != nil {
		return 0, fmt.Errorf("declare queue %s: %w", queue, err)
	}
	return state.Messages, bind(l, exchange, kind, queue, key)
}

func bind(l *link, exchange, kind, queue, key string) error {
	if err := declareExchange(l, exchange, kind); err != nil {
		return err
	}
	if err := l.QueueBind(queue, key, exchange, false, nil); err != nil {
		return fmt.Errorf("bind queue %s: %w", queue, err)
	}
	return nil
}

func declareExchange(l *link, exchange, kind string) error {
	if err := l.ExchangeDeclare(exchange, kind, true, false, false, false, nil); err != nil {
		return fmt.Errorf("declare exchange %s: %w", exchange, err)
	}
	return nil
}
