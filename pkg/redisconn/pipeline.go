package redisconn

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/pkg/batch"
)

// fewKeys is the most keys of a command that costs less than its round trip.
const fewKeys = 32

// sender is a client or a pipeline.
type sender interface {
	redis.Scripter
	Do(ctx context.Context, args ...any) *redis.Cmd
}

// command is one caller's, not yet sent.
type command struct {
	ctx  context.Context
	send func(context.Context, sender) *redis.Cmd
}

// run sends a small command with whichever others are waiting, and a large one alone.
func (c *Client) run(ctx context.Context, keys int, send func(context.Context, sender) *redis.Cmd) *redis.Cmd {
	if c.pipelines == nil || keys > fewKeys {
		return c.guard(ctx, send)
	}
	cmd, err := c.pipelines.Do(c.deadlines.From(time.Now()), struct{}{}, command{ctx, send})
	if err != nil {
		return redis.NewCmdResult(nil, err)
	}
	return cmd
}

func (c *Client) runPipeline(_ struct{}, calls []*batch.Call[command, *redis.Cmd]) error {
	if first := calls[0]; len(calls) == 1 {
		first.Out = c.guard(first.In.ctx, first.In.send)
		return nil
	}
	// The first command's fate stands for all with the breaker.
	first := c.guard(context.Background(), func(ctx context.Context, _ sender) *redis.Cmd {
		pipeline := c.Pipeline()
		for _, call := range calls {
			call.Out = call.In.send(ctx, pipeline)
		}
		_, _ = pipeline.Exec(ctx) // each command has its own error
		return calls[0].Out
	})
	if first != calls[0].Out { // the breaker is open
		return first.Err()
	}
	return nil
}
