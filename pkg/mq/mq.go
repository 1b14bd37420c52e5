// Package mq carries work through RabbitMQ: confirmed publishing, events by topic,
// delays of any length, retries, and a parking queue for what keeps failing. It
// connects when it needs to, and again after any failure.
//
// A delayed message waits on a ladder of quorum queues with TTLs of 250 ms x 4^n,
// each of which dead-letters into the message's work queue. One that arrives
// early hops again. RabbitMQ expires messages only at the head of a queue, so one
// TTL a queue is what keeps a short delay from waiting behind a long one.
//
// Delivery is at least once.
package mq

import (
	"errors"
	"log/slog"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/seckill-go/seckill/pkg/batch"
)

// timeout bounds a connection attempt, and a batch of publishes with its confirms.
const timeout = 3 * time.Second

var betweenURLs = regexp.MustCompile(`,\s*(amqps?://)`) // a password may hold a comma

// Client publishes and consumes under one namespace, which prefixes every queue and exchange.
type Client struct {
	urls          []string
	node          atomic.Uint64 // counts through urls
	namespace     string
	subscriptions []Subscription
	log           *slog.Logger

	// Each link is used only by the batch that is running.
	publishes *batch.Batcher[struct{}, []envelope, struct{}]
	publisher *publisher
	depths    *batch.Batcher[struct{}, string, int]
	inspector *link
}

// Subscription makes a queue receive the events of one topic. Give it to the
// clients on both sides: the queue is then there before the first event.
type Subscription struct{ Queue, Topic string }

// New takes a node's URL, or those of a cluster's nodes with commas between. It
// does not connect yet, so it succeeds while RabbitMQ is down.
func New(urls, namespace string, log *slog.Logger, subscriptions ...Subscription) (*Client, error) {
	c := &Client{
		urls: strings.Split(betweenURLs.ReplaceAllString(urls, "\n$1"), "\n"), namespace: namespace,
		subscriptions: subscriptions, log: log,
	}
	for _, url := range c.urls {
		if _, err := amqp.ParseURI(url); err != nil { // not wrapped, because it can quote the password
			return nil, errors.New(
				"must be an AMQP URL such as amqp://user:password@host:5672/, or several with commas between")
		}
	}
	c.publishes = batch.New(c.publishBatch, batch.Options[[]envelope]{})
	c.depths = batch.New(c.depthBatch, batch.Options[string]{})
	return c, nil
}

// Close waits for the calls under way and disconnects. End Consume first.
func (c *Client) Close() {
	c.publishes.Close()
	c.depths.Close()
	c.disconnectPublisher()
	if c.inspector != nil {
		c.inspector.close()
	}
}
