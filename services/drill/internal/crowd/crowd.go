// Package crowd plays buyers against a sale, and writes down what they were told.
// habits.go is how they behave.
package crowd

import (
	"context"
	"net/url"
	"slices"
	"sync"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/seckill-go/seckill/services/drill/internal/history"
)

// brokenPause keeps a dead target, which fails fastest, from drawing all the work.
const brokenPause = 250 * time.Millisecond

// Config is where a crowd goes, and how.
type Config struct {
	Targets []*url.URL
	// Connections are shared out among the targets.
	Connections int
	Tokens      Tokens
	Provider    *webhooks.Webhook
	Seed        uint64

	Sale          string
	Window, Grace time.Duration
}

// Crowd is a worker for each connection, and a queue of requests. A buyer who is
// waiting to do something is only a timer.
type Crowd struct {
	Config
	Meter

	ctx      context.Context
	began    time.Time
	queue    chan request
	underWay sync.WaitGroup // requests that are planned, queued or sent
	arrived  int

	mu       sync.Mutex
	buyers   [][]history.Attempt
	lastSale []time.Duration // by target
}

// request is an attempt that is yet to be made.
type request struct {
	buyer  int
	action history.Action
	number uint8
	order  string

	// planned, if set, is when latency counts from.
	planned time.Duration
	// retries is how many times it has been made before.
	retries int
	// wave, if set, waits for its answer.
	wave *sync.WaitGroup
}

// Start returns a crowd that works until ctx ends. Nobody arrives yet.
func Start(ctx context.Context, config Config) *Crowd {
	c := &Crowd{
		Config: config, Meter: newMeter(), ctx: ctx, began: time.Now(), arrived: Latecomers,
		queue: make(chan request, 64), lastSale: make([]time.Duration, len(config.Targets)),
	}
	for i := range max(c.Connections, len(c.Targets)) {
		go c.work(i % len(c.Targets))
	}
	return c
}

// Now is the drill's clock.
func (c *Crowd) Now() time.Duration { return time.Since(c.began) }

// Wait returns once every buyer has done all that they meant to.
func (c *Crowd) Wait() error { return c.await(&c.underWay) }

// Attempts is the history of each buyer. Call it after Wait.
func (c *Crowd) Attempts() [][]history.Attempt { return c.buyers }

// SellingSince reports whether every target has placed an order that was asked for after t.
func (c *Crowd) SellingSince(t time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Min(c.lastSale) > t
}

// work takes a request whenever its connection is free, so a slow target gets fewer.
func (c *Crowd) work(target int) {
	conn := &connection{target: c.Targets[target]}
	defer conn.close()
	for {
		var r request
		select {
		case r = <-c.queue:
		case <-c.ctx.Done():
			return
		}
		a := c.ask(conn, r, r.buyer)
		if r.wave != nil {
			r.wave.Done()
		}
		c.react(r, a.Attempt, c.record(r.buyer, target, a.Attempt))
		c.underWay.Done()
		if a.err != nil {
			time.Sleep(brokenPause)
		}
	}
}

// record reports whether the attempt told its buyer of a new order.
func (c *Crowd) record(buyer, target int, a history.Attempt) (won bool) {
	if a.Action == history.ReadSale {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.buyers) <= buyer {
		c.buyers = append(c.buyers, nil)
	}
	won = a.Order != "" && !slices.ContainsFunc(c.buyers[buyer], func(b history.Attempt) bool {
		return b.Order == a.Order
	})
	c.buyers[buyer] = append(c.buyers[buyer], a)
	if a.Outcome == history.Created {
		c.lastSale[target] = max(c.lastSale[target], a.Sent)
	}
	return won
}

// send queues a request, and waits if the queue is full.
func (c *Crowd) send(r request) {
	c.underWay.Add(1)
	if r.wave != nil {
		r.wave.Add(1)
	}
	c.enqueue(r)
}

// later plans a request that follows from another.
func (c *Crowd) later(delay time.Duration, r request) {
	r.planned, r.wave = 0, nil
	c.underWay.Add(1)
	time.AfterFunc(delay, func() { c.enqueue(r) })
}

func (c *Crowd) enqueue(r request) {
	select {
	case c.queue <- r:
	case <-c.ctx.Done():
	}
}

func (c *Crowd) await(group *sync.WaitGroup) error {
	done := make(chan struct{})
	go func() { group.Wait(); close(done) }()
	select {
	case <-done:
	case <-c.ctx.Done():
	}
	return context.Cause(c.ctx)
}
