package redisconn

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/sony/gobreaker/v2"

	"github.com/seckill-go/seckill/pkg/batch"
)

const (
	failuresToOpen = 3
	probeInterval  = 500 * time.Millisecond
)

// Client is a go-redis client whose Do, Eval and EvalSha, and so its scripts,
// have a timeout and a circuit breaker. Those that many goroutines call at once
// share a pipeline, except on a Cluster. Its other methods are go-redis's own.
type Client struct {
	redis.UniversalClient
	timeout time.Duration
	// honorsDeadline means that go-redis itself returns at the timeout.
	honorsDeadline bool
	// pipelines is nil on a Cluster, where one frozen node would hold up the others' commands.
	pipelines *batch.Batcher[struct{}, command, *redis.Cmd]
	underWay  atomic.Int64 // small commands
	breaker   *gobreaker.CircuitBreaker[*redis.Cmd]
	log       *slog.Logger
	down      atomic.Bool
}

// Guard wraps client, whatever its own timeouts, and does not change it. A
// *Client is returned as it is, so that its users share one breaker.
func Guard(client redis.UniversalClient, timeout time.Duration) *Client {
	c := &Client{UniversalClient: client, timeout: timeout, log: slog.New(slog.DiscardHandler)}
	switch client := client.(type) {
	case *Client:
		return client
	case *redis.Client:
		c.pipelines = batch.New(c.runPipeline, batch.Options[command]{Inline: true, Overlap: true})
		c.honorsDeadline = true
		if !client.Options().ContextTimeoutEnabled {
			c.UniversalClient = client.WithTimeout(timeout)
		}
	case *redis.ClusterClient:
		c.honorsDeadline = client.Options().ContextTimeoutEnabled
	}
	c.breaker = gobreaker.NewCircuitBreaker[*redis.Cmd](gobreaker.Settings{
		Timeout:     probeInterval,
		ReadyToTrip: func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= failuresToOpen },
		IsSuccessful: func(err error) bool {
			return err == nil || errors.Is(err, redis.Nil) || redis.HasErrorPrefix(err, "NOSCRIPT")
		},
	})
	return c
}

// Skipped reports whether the breaker is keeping commands from Redis.
func (c *Client) Skipped() bool { return c.down.Load() }

// Do runs a command.
func (c *Client) Do(ctx context.Context, args ...any) *redis.Cmd {
	return c.run(ctx, len(args), func(ctx context.Context, s sender) *redis.Cmd { return s.Do(ctx, args...) })
}

// Eval runs a script.
func (c *Client) Eval(ctx context.Context, script string, keys []string, args ...any) *redis.Cmd {
	return c.run(ctx, len(keys), func(ctx context.Context, s sender) *redis.Cmd {
		return s.Eval(ctx, script, keys, args...)
	})
}

// EvalSha runs a script that Redis has cached.
func (c *Client) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	return c.run(ctx, len(keys), func(ctx context.Context, s sender) *redis.Cmd {
		return s.EvalSha(ctx, sha, keys, args...)
	})
}

// guard gives the command its full timeout even if ctx ends: a caller
// who leaves says nothing about Redis, and must not open the breaker for all.
func (c *Client) guard(ctx context.Context, send command) *redis.Cmd {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.timeout)
	defer cancel()
	cmd, err := c.breaker.Execute(func() (*redis.Cmd, error) {
		if c.honorsDeadline {
			cmd := send(ctx, c.UniversalClient)
			return cmd, cmd.Err()
		}
		answer := make(chan *redis.Cmd, 1)
		go func() { answer <- send(ctx, c.UniversalClient) }()
		select {
		case cmd := <-answer:
			return cmd, cmd.Err()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})
	if err != nil || c.down.Load() {
		c.noteState(err)
	}
	if cmd == nil {
		return redis.NewCmdResult(nil, err)
	}
	return cmd
}

func (c *Client) noteState(err error) {
	down := c.breaker.State() != gobreaker.StateClosed
	if changed := c.down.Swap(down) != down; changed && down {
		c.log.Warn("Redis is failing; going on without it", "error", err)
	} else if changed {
		c.log.Info("Redis is back")
	}
}
