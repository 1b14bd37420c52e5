package mq

import (
	"context"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Message is a piece of work.
type Message struct {
	Body []byte
	// Delay is how long to keep it from the consumer.
	Delay time.Duration
}

// Event is news for whoever subscribes to its topic, on the exchange "<namespace>.events".
type Event struct {
	Topic, ID, ContentType string
	Body                   []byte
}

// The headers that carry an envelope. RabbitMQ's own x-death is never copied:
// 3.10 takes a copied one for a cycle and drops the message.
const (
	dueHeader      = "due"
	failuresHeader = "failures"
	reasonHeader   = "reason"
)

// envelope is a message on its way to a queue, or else an event.
type envelope struct {
	queue    string
	body     []byte
	due      time.Time
	failures int64
	reason   string // why it is parked

	event *Event
}

// open reads what publishing wrote.
func open(queue string, delivery amqp.Delivery) envelope {
	due, _ := delivery.Headers[dueHeader].(int64)
	e := envelope{queue: queue, body: delivery.Body, due: time.UnixMicro(due)}
	e.failures, _ = delivery.Headers[failuresHeader].(int64)
	e.reason, _ = delivery.Headers[reasonHeader].(string)
	return e
}

func (e envelope) publishing() amqp.Publishing {
	if e.event != nil {
		return amqp.Publishing{
			DeliveryMode: amqp.Persistent, MessageId: e.event.ID,
			Type: e.event.Topic, ContentType: e.event.ContentType, Body: e.event.Body,
		}
	}
	return amqp.Publishing{
		DeliveryMode: amqp.Persistent,
		Headers:      amqp.Table{dueHeader: e.due.UnixMicro(), failuresHeader: e.failures, reasonHeader: e.reason},
		Body:         e.body,
	}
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

// Announce returns nil once RabbitMQ has confirmed every event. One whose topic
// has a Subscription must reach a queue; any other is dropped if nobody listens.
func (c *Client) Announce(ctx context.Context, events ...Event) error {
	envelopes := make([]envelope, len(events))
	for i := range events {
		envelopes[i].event = &events[i]
	}
	return c.send(ctx, envelopes...)
}

func (c *Client) send(ctx context.Context, envelopes ...envelope) error {
	if _, err := c.publishes.Do(ctx, struct{}{}, envelopes); err != nil {
		return fmt.Errorf("mq: publish: %w", err)
	}
	return nil
}
