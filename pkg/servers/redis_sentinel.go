package servers

import (
	"context"
	"crypto/rand"
	"fmt"
)

// RedisSentinel is a primary and a replica, in that order, watched by three Sentinels.
// Its URL is as redis.ParseFailoverURL takes it. The Sentinels have a password of their own.
type RedisSentinel struct{ Cluster }

// StartRedisSentinel returns once the Sentinels are able to fail over.
func StartRedisSentinel(ctx context.Context) (*RedisSentinel, error) {
	c := new(RedisSentinel)
	return c, c.orStop(c.form(ctx))
}

func (c *RedisSentinel) form(ctx context.Context) error {
	primary, err := StartRedis(ctx)
	if err != nil {
		return err
	}
	replica, err := startRedis(ctx, primary.password, "--replicaof", "127.0.0.1", primary.port)
	if c.Nodes = []*Server{primary, replica}; err != nil {
		return err
	}
	if err := replica.awaitReply(ctx, "master_link_status:up", "INFO", "replication"); err != nil {
		return err
	}
	password := rand.Text()
	for range 3 {
		sentinel, err := startSentinel(ctx, password, primary)
		if err != nil {
			return err
		}
		c.helpers = append(c.helpers, sentinel)
	}
	c.URL = fmt.Sprintf("redis://:%s@%s?master_name=seckill&password=%s&addr=%s&addr=%s",
		password, c.helpers[0].Address, primary.password, c.helpers[1].Address, c.helpers[2].Address)
	for _, sentinel := range c.helpers {
		if err := sentinel.awaitReply(ctx, "slaves=1,sentinels=3", "INFO", "sentinel"); err != nil {
			return err
		}
	}
	return nil
}

func startSentinel(ctx context.Context, password string, primary *Server) (*Server, error) {
	return start(ctx, "redis-server", password, func(ctx context.Context, s *Server) error {
		if err := s.write("sentinel.conf", fmt.Sprintf("bind 127.0.0.1\nport %s\nrequirepass %s\n"+
			"sentinel monitor seckill 127.0.0.1 %s 2\nsentinel auth-pass seckill %s\n"+
			"sentinel down-after-milliseconds seckill %s\nsentinel failover-timeout seckill 5000\n",
			s.port, password, primary.port, primary.password, downAfter)); err != nil {
			return err
		}
		if err := s.spawn(nil, s.program, s.path("sentinel.conf"), "--sentinel", "--dir", s.dir); err != nil {
			return err
		}
		return s.Await(ctx, listening(s.Address))
	})
}

// FailOver kills the primary, and waits until every Sentinel names the replica in its place.
func (c *RedisSentinel) FailOver(ctx context.Context) error {
	c.Nodes[0].Kill()
	for _, sentinel := range c.helpers {
		err := sentinel.awaitReply(ctx, c.Nodes[1].port, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "seckill")
		if err != nil {
			return err
		}
	}
	return nil
}
