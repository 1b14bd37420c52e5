package redisconn

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/pkg/batch"
)

const (
	// fewKeys is the most keys of a command that costs less than its round trip.
	fewKeys = 32
	// fewCommands can be under way side by side. Only a crowd gains by waiting for a pipeline.
	fewCommands = 2
)

// sender is a client or a pipeline.
type sender interface {
	redis.Scripter
	Do(ctx context.Context, args ...any) *redis.Cmd
}

// command is one caller's, not yet sent.
type command func(context.Context, sender) *redis.Cmd

// run sends a small command with the others of a crowd, and any other alone.
func (c *Client) run(ctx context.Context, keys int, send command) *redis.Cmd {
	if c.pipelines == nil || keys > fewKeys {
		return c.guard(ctx, send)
	}
	defer c.underWay.Add(-1)
	if c.underWay.Add(1) <= fewCommands {
		return c.guard(ctx, send)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.timeout)
	defer cancel()
	cmd, err := c.pipelines.Do(ctx, struct{}{}, send)
	if err != nil {
		return redis.NewCmdResult(nil, err)
	}
	return cmd
}

func (c *Client) runPipeline(_ struct{}, calls []*batch.Call[command, *redis.Cmd]) error {
	// The first command's fate stands for all with the breaker.
	first := c.guard(context.Background(), func(ctx context.Context, _ sender) *redis.Cmd {
		pipeline := c.Pipeline()
		for _, call := range calls {
			call.Out = call.In(ctx, pipeline)
		}
		_, _ = pipeline.Exec(ctx) // each command has its own error
		return calls[0].Out
	})
	if first != calls[0].Out { // the breaker is open
		return first.Err()
	}
	return nil
}
