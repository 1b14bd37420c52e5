package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/redis/go-redis/v9"
)

// These two keep the stock in Redis, and add a unit back when its order fails.

var stockKey, buyersKey = namespace + ":stock", namespace + ":buyers"

// warm loads the stock from MySQL when Redis lacks it, at the start or after a loss.
func warm(ctx context.Context) error {
	var available int64
	err := db.QueryRowContext(ctx, `SELECT stock - (SELECT COUNT(*) FROM orders) FROM item`).Scan(&available)
	if err != nil {
		return err
	}
	return cache.SetNX(ctx, stockKey, available, 0).Err()
}

// watchers is how many contend for the key at once. The inserts that follow run side by side.
var watchers = make(chan struct{}, 2)

func buyWatching(ctx context.Context, buyer string) error {
	watchers <- struct{}{}
	var err error = redis.TxFailedErr
	for errors.Is(err, redis.TxFailedErr) {
		err = cache.Watch(ctx, func(tx *redis.Tx) error {
			available, err := tx.Get(ctx, stockKey).Int64()
			if errors.Is(err, redis.Nil) {
				return cmp.Or[error](warm(ctx), redis.TxFailedErr)
			} else if err != nil || available < 1 {
				return cmp.Or(err, errSoldOut)
			}
			_, err = tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error { return pipe.Decr(ctx, stockKey).Err() })
			return err
		}, stockKey)
	}
	if <-watchers; err != nil {
		return err
	}
	if err = insertOrder(ctx, db.ExecContext, buyer); err != nil {
		cache.Incr(ctx, stockKey)
	}
	return err
}

var deduct = redis.NewScript(`
local available = redis.call('GET', KEYS[1])
if not available then return 'cold' end
if redis.call('SISMEMBER', KEYS[2], ARGV[1]) == 1 then return 'repeat' end
if tonumber(available) < 1 then return 'sold_out' end
redis.call('DECR', KEYS[1])
redis.call('SADD', KEYS[2], ARGV[1])
return 'ok'`)

var publisher *amqp.Channel

// buyQueued is the careful form of the design: it answers only after RabbitMQ has confirmed.
func buyQueued(ctx context.Context, buyer string) error {
	switch verdict, err := deduct.Run(ctx, cache, []string{stockKey, buyersKey}, buyer).Text(); verdict {
	case "cold":
		if err := warm(ctx); err != nil {
			return err
		}
		return buyQueued(ctx, buyer)
	case "repeat":
		return errRepeat
	case "sold_out":
		return errSoldOut
	case "":
		return err
	}
	confirm, err := publisher.PublishWithDeferredConfirm("", namespace, false,
		false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(buyer)})
	if err != nil || !confirm.Wait() {
		cache.Incr(ctx, stockKey)
		cache.SRem(ctx, buyersKey, buyer)
		return errors.New("RabbitMQ did not confirm")
	}
	return nil
}

func startQueue() {
	open := func() *amqp.Channel { return must(must(amqp.Dial(os.Getenv("SECKILL_AMQP_URL"))).Channel()) }
	publisher = open()
	consumer := open()
	must(consumer.QueueDeclare(namespace, true, false, false, false, nil))
	must(0, errors.Join(publisher.Confirm(false), consumer.Qos(256, 0, false)))
	deliveries := must(consumer.Consume(namespace, "", false, false, false, false, nil))
	for range 64 { // side by side, so that MySQL groups their commits
		go func() {
			for delivery := range deliveries {
				err := insertOrder(context.Background(), db.ExecContext, string(delivery.Body))
				if err == nil || errors.Is(err, errRepeat) {
					_ = delivery.Ack(false)
				} else {
					_ = delivery.Nack(false, true)
				}
			}
		}()
	}
}
