package mq

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// MaxParkedInView is how many of a queue's parked messages can be listed, or named by id.
	MaxParkedInView = 1000
	maxReason       = 1000 // headers must fit in one frame
	pollInterval    = 10 * time.Millisecond
)

// Parked is a message that was set aside.
type Parked struct {
	ID, Queue, Reason string
	ParkedAt          time.Time
	Body              []byte
}

// ParkingOf names the queue where a queue's messages are parked, for Depth.
func ParkingOf(queue string) string { return queue + ".parked" }

// Park sets a message aside as if queue's handler had given up on it.
func (c *Client) Park(ctx context.Context, queue string, body []byte, reason string) error {
	return c.send(ctx, c.parking(queue, body, reason))
}

func (c *Client) parking(queue string, body []byte, reason string) envelope {
	reason = reason[:min(maxReason, len(reason))]
	c.log.Error("parking a message", "queue", queue, "reason", reason)
	return envelope{queue: ParkingOf(queue), body: body, due: time.Now(), reason: reason}
}

// Parked lists the first of a queue's parked messages, up to MaxParkedInView, and counts them all.
func (c *Client) Parked(ctx context.Context, queue string, limit int) (first []Parked, total int, err error) {
	err = c.visitParking(ctx, queue, func(lot parkingLot) error {
		total = lot.ready
		_, err := lot.take(ctx, min(limit, lot.ready), func(held []Parked) ([]Parked, error) {
			first = held
			return nil, nil
		})
		return err
	})
	return first, total, err
}

// Replay sends parked messages back to their queue: those named, or with no ids,
// all. It returns how many. After an error, some may be both sent and still parked.
func (c *Client) Replay(ctx context.Context, queue string, ids ...string) (int, error) {
	return c.unpark(ctx, queue, ids, func(chosen []Parked) error {
		messages := make([]Message, len(chosen))
		for i, parked := range chosen {
			messages[i].Body = parked.Body
		}
		return c.Publish(ctx, queue, messages...)
	})
}

// Discard deletes the parked messages that are named, and returns how many it found.
func (c *Client) Discard(ctx context.Context, queue string, ids ...string) (int, error) {
	if len(ids) == 0 {
		return 0, nil
	}
	return c.unpark(ctx, queue, ids, func([]Parked) error { return nil })
}

func (c *Client) unpark(
	ctx context.Context, queue string, ids []string, dispose func([]Parked) error,
) (removed int, err error) {
	err = c.visitParking(ctx, queue, func(lot parkingLot) error {
		// Counted from the start, because what fails again comes back behind these.
		for left := lot.ready; left > 0; left -= MaxParkedInView {
			n, err := lot.take(ctx, left, func(held []Parked) ([]Parked, error) {
				chosen := slices.DeleteFunc(slices.Clone(held), func(p Parked) bool {
					return len(ids) > 0 && !slices.Contains(ids, p.ID)
				})
				return chosen, dispose(chosen)
			})
			if removed += n; err != nil || len(ids) > 0 {
				return err
			}
		}
		return nil
	})
	return removed, err
}

// parkingLot is a parking queue that nobody else is reading.
type parkingLot struct {
	*link
	queue, name string
	ready       int // when the visit began
}

// visitParking takes turns with other clients, since AMQP has no way to look at a
// message but to take it from everyone else. An exclusive queue is the lock.
func (c *Client) visitParking(ctx context.Context, queue string, visit func(parkingLot) error) (err error) {
	lot := parkingLot{queue: queue, name: c.workQueue(ParkingOf(queue))}
	if lot.link, err = c.dial(ctx); err != nil {
		return fmt.Errorf("mq: %w", err)
	}
	defer lot.close()
	defer lot.abortWith(ctx)()
	for {
		_, err = lot.QueueDeclare(lot.name+".lock", false, false, true, false, nil)
		if refusal, ok := errors.AsType[*amqp.Error](err); !ok || refusal.Code != amqp.ResourceLocked {
			break
		}
		time.Sleep(5 * pollInterval)
		if err = lot.renewChannel(); err != nil {
			break
		}
	}
	if err == nil {
		lot.ready, err = c.declareWork(lot.link, ParkingOf(queue))
	}
	if err == nil {
		err = visit(lot)
	}
	if err != nil {
		return fmt.Errorf("mq: read %s: %w", lot.name, err)
	}
	return nil
}

// take holds the first n messages, removes those that choose returns, and puts the rest back.
func (lot parkingLot) take(
	ctx context.Context, n int, choose func(held []Parked) ([]Parked, error),
) (removed int, err error) {
	held, tags, err := lot.hold(ctx, min(n, MaxParkedInView))
	if err != nil || len(held) == 0 {
		return 0, err
	}
	chosen, err := choose(held)
	if err != nil {
		return 0, err
	}
	const andEarlier, requeue = true, true
	if len(chosen) == len(held) {
		return len(chosen), lot.Ack(tags[len(tags)-1], andEarlier)
	}
	var lastKept uint64
	for i, parked := range held {
		if !slices.ContainsFunc(chosen, func(p Parked) bool { return p.ID == parked.ID }) {
			lastKept = tags[i]
		} else if err := lot.Ack(tags[i], !andEarlier); err != nil {
			return 0, err
		}
	}
	err = lot.Nack(lastKept, andEarlier, requeue)
	// Nothing confirms that they are back, and the next visitor must find them.
	for err == nil {
		var state amqp.Queue
		state, err = lot.QueueDeclarePassive(lot.name, true, false, false, false, nil)
		if state.Messages >= lot.ready-len(chosen) {
			break
		}
		time.Sleep(pollInterval)
	}
	return len(chosen), err
}

func (lot parkingLot) hold(ctx context.Context, n int) (held []Parked, tags []uint64, err error) {
	if n < 1 { // to Qos, 0 is no limit
		return nil, nil, nil
	}
	if err := lot.Qos(n, 0, false); err != nil {
		return nil, nil, err
	}
	consumer := rand.Text()
	deliveries, err := lot.Consume(lot.name, consumer, false, false, false, false, nil)
	if err != nil {
		return nil, nil, err
	}
	for delivery := range deliveries {
		e := open(lot.queue, delivery)
		id := sha256.Sum256(fmt.Append(nil, lot.name, e.due.UnixMicro(), string(e.body)))
		held = append(held, Parked{
			ID: fmt.Sprintf("%x", id[:6]), Queue: lot.queue, Reason: e.reason, ParkedAt: e.due.UTC(), Body: e.body,
		})
		if tags = append(tags, delivery.DeliveryTag); len(held) == n {
			return held, tags, lot.Cancel(consumer, false)
		}
	}
	return nil, nil, errors.Join(errors.New("the connection closed"), ctx.Err())
}
