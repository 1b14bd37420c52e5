package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
)

// StartRedis starts a redis-server that keeps nothing on disk.
func StartRedis(ctx context.Context) (*Server, error) { return startRedis(ctx, rand.Text()) }

func startRedis(ctx context.Context, password string, args ...string) (*Server, error) {
	return start(ctx, "redis-server", func(ctx context.Context, s *Server) error {
		s.URL = fmt.Sprintf("redis://:%s@%s", password, s.Address)
		if err := s.write("redis.conf", "requirepass "+password+"\n"); err != nil {
			return err
		}
		if err := s.spawn(nil, s.program, append([]string{
			s.path("redis.conf"), "--bind", "127.0.0.1", "--port", s.port, "--dir", s.dir, "--save", "",
		}, args...)...); err != nil {
			return err
		}
		return s.Await(ctx, listening(s.Address))
	})
}

// RedisCluster is three primaries that share the slots.
type RedisCluster struct {
	Nodes []*Server
	// URL names all the nodes, as redis.ParseClusterURL takes them.
	URL string
}

// Stop stops every node.
func (c *RedisCluster) Stop() {
	for _, node := range c.Nodes {
		node.Stop()
	}
}

// StartRedisCluster returns once every node can serve.
func StartRedisCluster(ctx context.Context) (*RedisCluster, error) {
	c := new(RedisCluster)
	if err := c.form(ctx); err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

func (c *RedisCluster) form(ctx context.Context) error {
	const nodes, slots = 3, 16384
	password := rand.Text()
	var clients []*redis.Client
	for i := range nodes {
		bus, err := FreePort()
		if err != nil {
			return err
		}
		node, err := startRedis(ctx, password, "--cluster-enabled", "yes", "--cluster-port", bus)
		if err != nil {
			return err
		}
		c.Nodes = append(c.Nodes, node)
		client := redis.NewClient(&redis.Options{Addr: node.Address, Password: password})
		defer client.Close()
		if err := client.ClusterAddSlotsRange(ctx, i*slots/nodes, (i+1)*slots/nodes-1).Err(); err != nil {
			return err
		}
		for _, earlier := range clients {
			if err := earlier.Do(ctx, "CLUSTER", "MEET", "127.0.0.1", node.port, bus).Err(); err != nil {
				return err
			}
		}
		clients = append(clients, client)
	}
	c.URL = c.Nodes[0].URL + "?addr=" + c.Nodes[1].Address + "&addr=" + c.Nodes[2].Address
	for i, client := range clients {
		if err := c.Nodes[i].Await(ctx, func(ctx context.Context) error {
			if info, err := client.ClusterInfo(ctx).Result(); !strings.Contains(info, "cluster_state:ok") {
				return errors.Join(errors.New("the cluster has not formed"), err)
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
