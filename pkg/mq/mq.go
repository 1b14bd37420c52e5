// Package mq carries work through RabbitMQ: confirmed publishing, delays of any
// length, retries, and a parking queue for what keeps failing. It connects when
// it needs to, and again after any failure.
//
// A delayed message waits on a ladder of quorum queues with TTLs of 250 ms x 4^n,
// each of which dead-letters into the message's work queue. One that arrives
// early hops again. RabbitMQ expires messages only at the head of a queue, so one
// TTL a queue is what keeps a short delay from waiting behind a long one.
//
// Delivery is at least once.
package mq

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/seckill-go/seckill/pkg/batch"
)

// timeout bounds a connection attempt, and a batch of publishes with its confirms.
const timeout = 3 * time.Second

// Client publishes and consumes under one namespace, which prefixes every queue and exchange.
type Client struct {
	url, namespace string
	log            *slog.Logger
	publishes      *batch.Batcher[struct{}, []envelope, struct{}]
	publisher      *publisher // used only by the batch that is running
}

// New does not connect yet, so it succeeds while RabbitMQ is down.
func New(url, namespace string, log *slog.Logger) (*Client, error) {
	if _, err := amqp.ParseURI(url); err != nil { // not wrapped, because it can quote the password
		return nil, errors.New("must be an AMQP URL such as amqp://user:password@host:5672/")
	}
	c := &Client{url: url, namespace: namespace, log: log}
	c.publishes = batch.New(c.publishBatch, batch.Options[[]envelope]{})
	return c, nil
}

// Close waits for the publishes under way and disconnects. End Consume first.
func (c *Client) Close() {
	c.publishes.Close()
	c.disconnectPublisher()
}

// link is a connection with its one channel.
type link struct {
	*amqp.Channel
	conn   *amqp.Connection
	socket net.Conn
}

// dial connects. If ctx ends meanwhile, it gives up.
func (c *Client) dial(ctx context.Context) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	l := new(link)
	keep := func() bool { return true }
	var err error
	l.conn, err = amqp.DialConfig(c.url, amqp.Config{
		Heartbeat: 5 * time.Second,
		Dial: func(network, address string) (_ net.Conn, err error) {
			if l.socket, err = new(net.Dialer).DialContext(ctx, network, address); err == nil {
				keep = l.abortWith(ctx)
			}
			return l.socket, err
		},
	})
	if err == nil {
		l.Channel, err = l.conn.Channel()
	}
	if err != nil {
		return nil, err // the deferred cancel closes the socket
	}
	keep()
	return l, nil
}

// abortWith closes the socket when ctx ends. Nothing else gets the library out
// of a write to a broker that is frozen or under an alarm.
func (l *link) abortWith(ctx context.Context) (keep func() bool) {
	return context.AfterFunc(ctx, func() { _ = l.socket.Close() })
}

// limit bounds the calls that are made before done is.
func (l *link) limit(ctx context.Context) (done func()) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	keep := l.abortWith(ctx)
	return func() { keep(); cancel() }
}

// close says goodbye if the broker is listening.
func (l *link) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	l.abortWith(ctx)
	_ = l.conn.Close()
}
