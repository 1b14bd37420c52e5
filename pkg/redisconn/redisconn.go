// Package redisconn opens a Redis client for callers that can do without Redis:
// it gives up after 100 ms, never re-sends, and skips a server that keeps failing.
package redisconn

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
	"github.com/sony/gobreaker/v2"
)

const (
	commandTimeout = 100 * time.Millisecond
	failuresToOpen = 3
	probeInterval  = 500 * time.Millisecond
)

// Client is a go-redis client behind a circuit breaker.
type Client struct {
	redis.UniversalClient
	breaker *gobreaker.CircuitBreaker[struct{}]
}

// Open does not connect yet, so it succeeds while Redis is down. A URL with
// master_name= means Sentinel; else one with addr= or cluster=true means Cluster.
func Open(rawURL string, log *slog.Logger) (*Client, error) {
	inner, err := newClient(rawURL)
	if err != nil { // not wrapped, because it can quote the password
		return nil, errors.New("must be a Redis URL such as redis://:password@host:6379/0")
	}
	client := &Client{UniversalClient: inner}
	client.breaker = gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
		Timeout:     probeInterval,
		ReadyToTrip: func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= failuresToOpen },
		IsSuccessful: func(err error) bool {
			return err == nil || errors.Is(err, redis.Nil) || redis.HasErrorPrefix(err, "NOSCRIPT")
		},
		IsExcluded: func(err error) bool { return errors.Is(err, context.Canceled) },
	})
	inner.AddHook(&guard{breaker: client.breaker, log: log})
	return client, nil
}

// Skipped reports whether the breaker is keeping commands from Redis.
func (c *Client) Skipped() bool { return c.breaker.State() != gobreaker.StateClosed }

func newClient(rawURL string) (redis.UniversalClient, error) {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return nil, err
	}
	query := parsed.Query()
	cluster := query.Has("addr") || query.Get("cluster") == "true"
	query.Del("cluster")
	query.Set("max_retries", "-1")
	query.Set("dialer_retries", "1")
	query.Set("context_timeout_enabled", "true")
	parsed.RawQuery = query.Encode()
	quiet := &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}

	switch {
	case query.Has("master_name"):
		options, err := redis.ParseFailoverURL(parsed.String())
		if err != nil {
			return nil, err
		}
		return redis.NewFailoverClient(options), nil
	case cluster:
		options, err := redis.ParseClusterURL(parsed.String())
		if err != nil {
			return nil, err
		}
		options.MaintNotificationsConfig = quiet
		return redis.NewClusterClient(options), nil
	default:
		options, err := redis.ParseURL(parsed.String())
		if err != nil {
			return nil, err
		}
		options.MaintNotificationsConfig = quiet
		return redis.NewClient(options), nil
	}
}

// guard is the hook that puts each command under the timeout and the breaker.
type guard struct {
	breaker *gobreaker.CircuitBreaker[struct{}]
	log     *slog.Logger
	down    atomic.Bool
}

// guarded marks a command's context. The handshake of a new connection passes
// the hook again, and must not be refused as a second probe.
type guarded struct{}

func (g *guard) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if ctx.Value(guarded{}) != nil {
			return next(ctx, cmd)
		}
		ctx, cancel := context.WithTimeout(context.WithValue(ctx, guarded{}, true), commandTimeout)
		defer cancel()
		_, err := g.breaker.Execute(func() (struct{}, error) { return struct{}{}, next(ctx, cmd) })
		down := g.breaker.State() != gobreaker.StateClosed
		if changed := g.down.Swap(down) != down; changed && down {
			g.log.Warn("Redis is failing; going on without it", "error", err)
		} else if changed {
			g.log.Info("Redis is back")
		}
		return err
	}
}

func (*guard) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*guard) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
