package redisconn_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/pkg/redisconn"
	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func Example() {
	client, err := redisconn.Open(servertest.ExampleRedisURL(), slog.Default())
	if err != nil {
		panic(err)
	}
	defer client.Close()
	fmt.Println(client.Do(context.Background(), "PING").Val(), client.Skipped())
	// Output: PONG false
}

func TestURLPicksTheKindOfClient(t *testing.T) {
	for url, want := range map[string]string{
		"redis://127.0.0.1:1/2":                "Redis<127.0.0.1:1 db:2>",
		"redis://127.0.0.1:1?master_name=main": "Redis<FailoverClient",
		"redis://127.0.0.1:1?cluster=true":     "*redis.ClusterClient",
		"redis://127.0.0.1:1?addr=127.0.0.1:2": "*redis.ClusterClient",
	} {
		client, err := redisconn.Open(url, slog.Default())
		servertest.Check(t, err)
		got := fmt.Sprintf("%T", client.UniversalClient)
		if named, ok := client.UniversalClient.(fmt.Stringer); ok {
			got = named.String()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %s, want %s", url, got, want)
		}
		servertest.Check(t, client.Close())
	}
}

func TestFrozenServerIsSkippedAndNothingIsResent(t *testing.T) {
	server := servertest.Own(t, servers.StartRedis)
	client, err := redisconn.Open(server.URL, slog.New(slog.DiscardHandler))
	servertest.Check(t, err)
	defer client.Close()
	ping := func() error { return client.Do(t.Context(), "PING").Err() }
	servertest.Eventually(t, 5*time.Second, ping)

	server.Freeze()
	for range 3 {
		if client.Do(t.Context(), "INCR", "n").Err() == nil {
			t.Fatal("a frozen server answered")
		}
	}
	if !client.Skipped() {
		t.Error("three failures did not open the breaker")
	}
	server.Thaw()
	servertest.Eventually(t, 5*time.Second, ping)
	if n, _ := client.Get(t.Context(), "n").Int(); n > 3 || client.Skipped() {
		t.Errorf("three commands ran %d times; skipped: %v", n, client.Skipped())
	}
}

func TestCommandsShareAPipelineAndKeepTheirOwnResults(t *testing.T) {
	server := servertest.Own(t, servers.StartRedis)
	client := redisconn.Guard(servertest.Redis(t, server.URL), 5*time.Second)
	const callers, rounds = 100, 20
	servertest.Race(callers, func(i int) {
		for range rounds {
			if got, err := client.Eval(t.Context(), "return tonumber(ARGV[1])", nil, i).Int(); got != i || err != nil {
				t.Errorf("caller %d got %d, %v", i, got, err)
			}
			if err := client.EvalSha(t.Context(), "unknown", nil).Err(); !redis.HasErrorPrefix(err, "NOSCRIPT") {
				t.Errorf("caller %d got %v for an unknown script", i, err)
			}
		}
	})
	reads, err := strconv.Atoi(client.InfoMap(t.Context(), "stats").Item("Stats", "total_reads_processed"))
	if err != nil || reads > callers*rounds/2 {
		t.Errorf("%d commands took %d reads: %v", 2*callers*rounds, reads, err)
	}
}

func TestFrozenServerFailsEveryCommandOfAPipeline(t *testing.T) {
	server := servertest.Own(t, servers.StartRedis)
	client := redisconn.Guard(servertest.Redis(t, server.URL), 100*time.Millisecond)
	server.Freeze()
	servertest.Eventually(t, 5*time.Second, func() error {
		servertest.Race(100, func(int) {
			if client.Do(t.Context(), "PING").Err() == nil {
				t.Error("a frozen server answered")
			}
		})
		if !client.Skipped() {
			return errors.New("the breaker is closed")
		}
		return nil
	})
}
