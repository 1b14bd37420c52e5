package checkup

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/pkg/redisconn"
)

// Redis checks the server or, in a Cluster, each primary.
func Redis(ctx context.Context, client *redisconn.Client, namespace string) (r Report) {
	var err error
	if cluster, ok := client.UniversalClient.(*redis.ClusterClient); ok {
		var mu sync.Mutex
		err = cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error {
			mu.Lock()
			defer mu.Unlock()
			return r.redisNode(ctx, "Redis "+node.Options().Addr, node)
		})
	} else {
		err = r.redisNode(ctx, "Redis", client.UniversalClient)
	}
	if err == nil { // as the limiter and the gate do
		err = client.UniversalClient.Eval(ctx, `redis.call('TIME'); return redis.call('SET', KEYS[1], 1, 'PX', 100)`,
			[]string{namespace + ":check"}).Err()
	}
	if err != nil {
		r.add(Fail, "Redis", "It cannot be used, so rate limits would hold only per "+
			"instance and MySQL would meet the crowd: %v. See SECKILL_REDIS_URL.", err)
	}
	return r
}

func (r *Report) redisNode(ctx context.Context, name string, node redis.UniversalClient) error {
	info := redis.NewInfoCmd(ctx, "info")
	if err := node.Process(ctx, info); err != nil {
		return err
	}
	r.version(name, info.Item("Server", "redis_version"), 7, 0)
	limit, _ := strconv.ParseFloat(info.Item("Memory", "maxmemory"), 64)
	used, _ := strconv.ParseFloat(info.Item("Memory", "used_memory"), 64)
	const headroom = 128 << 20
	switch policy := info.Item("Memory", "maxmemory_policy"); {
	case limit > 0 && policy != "noeviction":
		r.add(Warn, name+" eviction", "maxmemory-policy is %s, "+
			"so a full Redis silently forgets rate limits and locks. Set it to noeviction.", policy)
	case limit > 0 && limit-used < headroom:
		r.add(Warn, name+" eviction", "Only %.0f MiB of maxmemory are free, "+
			"and a crowd needs a few keys for each buyer. Raise it.", max(0, limit-used)/(1<<20))
	case policy != "noeviction":
		r.add(Warn, name+" eviction", "maxmemory-policy is %s, "+
			"which would forget rate limits and locks once maxmemory is set. Set it to noeviction.", policy)
	default:
		r.add(OK, name+" eviction", "It evicts nothing.")
	}
	if info.Item("Persistence", "aof_enabled") == "1" {
		r.add(Warn, name+" persistence",
			"appendonly is on, which slows each write. Nothing that seckill keeps there needs to outlast a restart.")
	}
	return r.timing(name, "X-RateLimit-Reset would be off by that much.", func() (time.Time, error) {
		return node.Time(ctx).Result()
	})
}
