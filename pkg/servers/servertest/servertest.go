// Package servertest gives tests real servers. They share those that
// with-servers started; under a plain go test, each package starts the ones it
// asks for. A missing server fails the test.
package servertest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/pkg/servers"
)

const (
	redisVariable    = "SECKILL_TEST_REDIS_URL"
	mysqlVariable    = "SECKILL_TEST_MYSQL_DSN"
	rabbitMQVariable = "SECKILL_TEST_AMQP_URL"
)

// Environment is what makes the tests of a child process share set.
func Environment(set *servers.Set) []string {
	return []string{
		redisVariable + "=" + set.Redis.URL,
		mysqlVariable + "=" + set.MySQL.URL,
		rabbitMQVariable + "=" + set.RabbitMQ.URL,
	}
}

// Starter is servers.StartRedis or one of its kind.
type Starter func(context.Context) (*servers.Server, error)

var (
	own servers.Set

	redisURL    = shared(redisVariable, &own.Redis, servers.StartRedis)
	mysqlDSN    = shared(mysqlVariable, &own.MySQL, servers.StartMySQL)
	rabbitMQURL = shared(rabbitMQVariable, &own.RabbitMQ, servers.StartRabbitMQ)
)

func shared(variable string, server **servers.Server, start Starter) func() (string, error) {
	return sync.OnceValues(func() (url string, err error) {
		if url = os.Getenv(variable); url != "" {
			return url, nil
		}
		if *server, err = start(context.Background()); err != nil {
			return "", err
		}
		return (*server).URL, nil
	})
}

// Main is the body of TestMain: it runs the tests and stops what they started.
func Main(m *testing.M) {
	defer own.Stop()
	m.Run()
}

// Own starts a server for one test, which may flush, freeze or kill it.
func Own(t testing.TB, start Starter) *servers.Server {
	t.Helper()
	server, err := start(t.Context())
	Check(t, err)
	t.Cleanup(server.Stop)
	return server
}

// OwnCluster starts a Redis Cluster for one test, and a client with go-redis's own defaults.
func OwnCluster(t testing.TB) (*servers.RedisCluster, *redis.ClusterClient) {
	t.Helper()
	cluster, err := servers.StartRedisCluster(t.Context(), false)
	Check(t, err)
	t.Cleanup(cluster.Stop)
	options, err := redis.ParseClusterURL(cluster.URL)
	Check(t, err)
	client := redis.NewClusterClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return cluster, client
}

// Namespace is a prefix for keys and queues that no other test uses.
func Namespace() string { return "t" + strings.ToLower(rand.Text()[:10]) }

// RedisURL is the shared Redis.
func RedisURL(t testing.TB) string {
	t.Helper()
	url, err := redisURL()
	Check(t, err)
	return url
}

// Redis is a client of the server at url, with go-redis's own defaults.
func Redis(t testing.TB, url string) *redis.Client {
	t.Helper()
	options, err := redis.ParseURL(url)
	Check(t, err)
	client := redis.NewClient(options)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// RabbitMQURL is the shared RabbitMQ.
func RabbitMQURL(t testing.TB) string {
	t.Helper()
	url, err := rabbitMQURL()
	Check(t, err)
	return url
}

// ExampleRedisURL is RedisURL for an example, which has no test to fail.
func ExampleRedisURL() string { return must(redisURL()) }

// ExampleRedis is a client of the shared Redis, for an example.
func ExampleRedis() *redis.Client { return redis.NewClient(must(redis.ParseURL(ExampleRedisURL()))) }

// ExampleRabbitMQURL is RabbitMQURL for an example.
func ExampleRabbitMQURL() string { return must(rabbitMQURL()) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Relayed rewrites a server's URL or DSN to lead through a new relay.
func Relayed(t testing.TB, url *string) *servers.Relay {
	t.Helper()
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(*url)
	relay, err := servers.NewRelay(address)
	Check(t, err)
	t.Cleanup(relay.Close)
	*url = strings.Replace(*url, address, relay.Address(), 1)
	return relay
}

// Database makes an empty database on the shared MySQL, and returns its DSN and a pool.
func Database(t testing.TB) (string, *sql.DB) {
	t.Helper()
	dsn, err := mysqlDSN()
	Check(t, err)
	root, err := sql.Open("mysql", dsn)
	Check(t, err)
	defer root.Close()
	config, err := mysql.ParseDSN(dsn)
	Check(t, err)
	config.DBName = Namespace()
	_, err = root.ExecContext(t.Context(), "CREATE DATABASE "+config.DBName)
	Check(t, err)
	db, err := sql.Open("mysql", config.FormatDSN())
	Check(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return config.FormatDSN(), db
}
