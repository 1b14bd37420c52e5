package mq

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/seckill-go/seckill/pkg/batch"
)

// Depth is how many messages wait in a queue for a consumer. It is cheap enough to ask each second.
func (c *Client) Depth(ctx context.Context, queue string) (int, error) {
	return c.depths.Do(ctx, struct{}{}, queue)
}

func (c *Client) depthBatch(_ struct{}, calls []*batch.Call[string, int]) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if c.inspector != nil && c.inspector.IsClosed() {
		c.inspector.close()
		c.inspector = nil
	}
	if c.inspector == nil {
		if c.inspector, err = c.dial(ctx); err != nil {
			return err
		}
	}
	defer c.inspector.abortWith(ctx)()
	for _, call := range calls {
		if call.Out, err = c.declareWork(c.inspector, call.In); err != nil {
			return err
		}
	}
	return nil
}

// Probe connects, and publishes to no queue. It returns the broker's version, and
// an error if that would not take messages now. It declares nothing.
func (c *Client) Probe(ctx context.Context) (version string, err error) {
	l, err := c.dial(ctx)
	if err != nil {
		return "", err
	}
	defer l.close()
	defer l.limit(ctx)()
	version, _ = l.conn.Properties["version"].(string)
	blocked := l.conn.NotifyBlocked(make(chan amqp.Blocking, 2))
	if err := l.Confirm(false); err != nil {
		return version, err
	}
	for range 2 { // an alarm may let a connection's first message through
		confirm, err := l.PublishWithDeferredConfirm("", c.workQueue("nowhere"), false, false, amqp.Publishing{})
		if err != nil {
			return version, err
		}
		select {
		case alarm := <-blocked:
			return version, fmt.Errorf("RabbitMQ is blocking publishers: %s",
				cmp.Or(alarm.Reason, "the connection closed"))
		case <-confirm.Done():
		}
		if !confirm.Acked() {
			return version, errors.New("RabbitMQ did not confirm")
		}
	}
	return version, nil
}
