package chaos

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/seckill-go/seckill/pkg/servers"
)

// stack is a private deployment. A fault can reach nothing else: it has only
// these processes, and no address but theirs.
type stack struct {
	// Each of the three servers is either single or one of the clusters.
	redis, rabbitMQ, mysql *servers.Server
	sentinel               *servers.RedisSentinel
	redisCluster           *servers.RedisCluster
	rabbitMQCluster        *servers.Cluster
	mysqlPair              *servers.MySQLPair
	mysqlLink              *servers.Relay

	orders   []*service
	dispatch *service

	jwtSecret, adminToken, paymentSecret string

	mu    sync.Mutex // while the servers start side by side
	links []*servers.Relay
	stops []func()
}

func newStack() *stack {
	return &stack{
		jwtSecret: rand.Text() + rand.Text(), adminToken: rand.Text(),
		paymentSecret: "whsec_" + base64.StdEncoding.EncodeToString([]byte(rand.Text())),
	}
}

// start starts what the plan needs. Call stop even if it fails.
func (s *stack) start(ctx context.Context, plan Plan, instances int, logs string) error {
	order, orderErr := findProgram("seckill")
	dispatch, dispatchErr := findProgram("seckill-dispatch")
	if err := cmp.Or(orderErr, dispatchErr); err != nil {
		return err
	}
	var redisURL, amqpURL, dsn string
	starting, startCtx := errgroup.WithContext(ctx)
	starting.Go(func() (err error) { redisURL, err = s.startRedis(startCtx, plan); return err })
	starting.Go(func() (err error) { amqpURL, err = s.startRabbitMQ(startCtx, plan); return err })
	starting.Go(func() (err error) { dsn, err = s.startMySQL(startCtx, plan); return err })
	if err := starting.Wait(); err != nil {
		return err
	}

	// The caller's own settings could lead to a real server or warehouse. An empty variable is an unset one.
	var env []string
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SECKILL_") {
			env = append(env, name+"=")
		}
	}
	env = append(env, "SECKILL_REDIS_URL="+redisURL, "SECKILL_AMQP_URL="+amqpURL, "SECKILL_MYSQL_DSN="+dsn,
		"SECKILL_JWT_SECRET="+s.jwtSecret, "SECKILL_ADMIN_TOKEN="+
			s.adminToken, "SECKILL_PAYMENT_SECRET="+s.paymentSecret,
		"SECKILL_TRUSTED_PROXIES=127.0.0.1/32")
	for i := range instances {
		s.orders = append(s.orders, &service{
			program: order,
			log:     fmt.Sprintf("%s/order-%d.log", logs, i+1), listeners: []string{"LISTEN", "ADMIN_LISTEN"},
		})
	}
	s.dispatch = &service{program: dispatch, log: logs + "/dispatch.log", listeners: []string{"DISPATCH_LISTEN"}}
	for _, service := range append([]*service{s.dispatch}, s.orders...) {
		s.onStop(service.kill)
		if err := service.install(ctx, env); err != nil {
			return err
		}
	}
	return nil
}

func (s *stack) stop() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
}

func (s *stack) onStop(stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stops = append(s.stops, stop)
}

func (s *stack) startRedis(ctx context.Context, plan Plan) (url string, err error) {
	switch {
	case plan.has(sentinelFailover):
		s.sentinel, err = servers.StartRedisSentinel(ctx)
		return s.keep(&s.sentinel.Cluster), err
	case plan.has(clusterFailover):
		s.redisCluster, err = servers.StartRedisCluster(ctx, true)
		return s.keep(&s.redisCluster.Cluster), err
	}
	if s.redis, err = servers.StartRedis(ctx); err == nil {
		_, url, err = s.behindRelay(s.redis)
	}
	return url, err
}

func (s *stack) startRabbitMQ(ctx context.Context, plan Plan) (url string, err error) {
	if plan.has(nodeKill) {
		s.rabbitMQCluster, err = servers.StartRabbitMQCluster(ctx)
		return s.keep(s.rabbitMQCluster), err
	}
	if s.rabbitMQ, err = servers.StartRabbitMQ(ctx); err == nil {
		_, url, err = s.behindRelay(s.rabbitMQ)
	}
	return url, err
}

func (s *stack) startMySQL(ctx context.Context, plan Plan) (dsn string, err error) {
	if plan.has(mysqlFailover) {
		s.mysqlPair, err = servers.StartMySQLPair(ctx)
		s.keep(&s.mysqlPair.Cluster)
		s.mysql = s.mysqlPair.Nodes[0]
	} else {
		s.mysql, err = servers.StartMySQL(ctx)
	}
	if err == nil {
		s.mysqlLink, dsn, err = s.behindRelay(s.mysql)
	}
	return dsn, err
}

// keep makes a cluster the stack's, and returns its URL.
func (s *stack) keep(cluster *servers.Cluster) string {
	s.onStop(cluster.Stop)
	return cluster.URL
}

// behindRelay makes a server the stack's, and returns a relay to it and the URL through that.
func (s *stack) behindRelay(server *servers.Server) (*servers.Relay, string, error) {
	s.onStop(server.Stop)
	link, err := servers.NewRelay(server.Address)
	if err != nil {
		return nil, "", err
	}
	s.onStop(link.Close)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links = append(s.links, link)
	return link, strings.Replace(server.URL, server.Address, link.Address(), 1), nil
}
