package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"
)

const (
	primaries, slots = 3, 16384
	// downAfter is the milliseconds of silence after which a Redis is taken for dead.
	downAfter = "2000"
)

// RedisCluster is three primaries that share the slots, and then any replicas in
// the same order. Its URL names the primaries, as redis.ParseClusterURL takes them.
type RedisCluster struct{ Cluster }

// StartRedisCluster returns once every node can serve.
func StartRedisCluster(ctx context.Context, withReplicas bool) (*RedisCluster, error) {
	c := new(RedisCluster)
	return c, c.orStop(c.form(ctx, withReplicas))
}

func (c *RedisCluster) form(ctx context.Context, withReplicas bool) error {
	password := rand.Text()
	for i := range primaries {
		node, err := c.join(ctx, password)
		if err != nil {
			return err
		}
		if err := node.Redis(ctx, "CLUSTER", "ADDSLOTSRANGE",
			i*slots/primaries, (i+1)*slots/primaries-1).Err(); err != nil {
			return err
		}
	}
	c.URL = c.Nodes[0].URL + "?addr=" + c.Nodes[1].Address + "&addr=" + c.Nodes[2].Address
	for i := 0; withReplicas && i < primaries; i++ {
		if err := c.replicate(ctx, password, c.Nodes[i]); err != nil {
			return err
		}
	}
	for _, node := range c.Nodes {
		if err := node.awaitReply(ctx, "cluster_state:ok", "CLUSTER", "INFO"); err != nil {
			return err
		}
	}
	return nil
}

func (c *RedisCluster) join(ctx context.Context, password string) (*Server, error) {
	bus, err := FreePort()
	if err != nil {
		return nil, err
	}
	node, err := startRedis(ctx, password, "--cluster-enabled", "yes",
		"--cluster-port", bus, "--cluster-node-timeout", downAfter)
	if err != nil {
		return nil, err
	}
	for _, earlier := range c.Nodes {
		err = errors.Join(err, earlier.Redis(ctx, "CLUSTER", "MEET", "127.0.0.1", node.port, bus).Err())
	}
	c.Nodes = append(c.Nodes, node)
	return node, err
}

func (c *RedisCluster) replicate(ctx context.Context, password string, primary *Server) error {
	replica, err := c.join(ctx, password)
	if err != nil {
		return err
	}
	id, err := primary.Redis(ctx, "CLUSTER", "MYID").Text()
	if err != nil {
		return err
	}
	if err := replica.awaitReply(ctx, "OK", "CLUSTER", "REPLICATE", id); err != nil { // it fails until they have met
		return err
	}
	return replica.awaitReply(ctx, "master_link_status:up", "INFO", "replication")
}

// FailOver kills the primary that owns key, and waits until its replica has taken over.
func (c *RedisCluster) FailOver(ctx context.Context, key string) error {
	client := redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: []string{c.Nodes[0].Address}, Password: c.Nodes[0].password,
	})
	defer client.Close()
	owner, err := client.MasterForKey(ctx, key)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(c.Nodes, func(node *Server) bool { return node.Address == owner.Options().Addr })
	if i < 0 || i+primaries >= len(c.Nodes) {
		return fmt.Errorf("the owner of %q has no replica", key)
	}
	c.Nodes[i].Kill()
	return c.Nodes[i+primaries].awaitReply(ctx, "role:master", "INFO", "replication")
}
