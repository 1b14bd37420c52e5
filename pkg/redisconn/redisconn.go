// Package redisconn is for callers that can do without Redis: it gives up on a
// silent server quickly, and skips one that keeps failing.
package redisconn

import (
	"errors"
	"log/slog"
	"net/url"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// DefaultTimeout is how long a client from Open waits for Redis.
const DefaultTimeout = 100 * time.Millisecond

// Open returns a guarded client that logs when Redis goes and comes back. It does
// not connect yet. A URL with master_name= means Sentinel; else one with addr= or
// cluster=true means Cluster. Only a Cluster's client ever re-sends a command:
// within its timeout, after a redirect or a broken connection.
func Open(rawURL string, log *slog.Logger) (*Client, error) {
	inner, err := newClient(rawURL)
	if err != nil { // not wrapped, because it can quote the password
		return nil, errors.New("must be a Redis URL such as redis://:password@host:6379/0")
	}
	client := Guard(inner, DefaultTimeout)
	client.log = log
	return client, nil
}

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
		// A dead primary sends no redirect, so go-redis could go a minute without learning of its successor.
		options.ClusterStateReloadInterval = time.Second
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
