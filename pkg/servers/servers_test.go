package servers_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func Example() {
	ctx := context.Background()
	server, err := servers.StartRedis(ctx)
	if err != nil {
		panic(err)
	}
	defer server.Stop()

	options, _ := redis.ParseURL(server.URL)
	client := redis.NewClient(options)
	defer client.Close()
	fmt.Println(client.Ping(ctx).Val())
	// Output: PONG
}

func TestRelayDeliversARequestAndLosesItsAnswer(t *testing.T) {
	url := servertest.Own(t, servers.StartRedis).URL + "?max_retries=-1"
	link := servertest.Relayed(t, &url)
	client := servertest.Redis(t, url)
	lost := link.LoseAnswerTo("incr")
	if client.Incr(t.Context(), "n").Err() == nil {
		t.Error("the answer came")
	}
	<-lost
	if n := client.Incr(t.Context(), "n").Val(); n != 2 {
		t.Errorf("n is %d, want 2", n)
	}
}

func TestRelayLetsMySQLFinishTheStatementsWhoseAnswerItLoses(t *testing.T) {
	dsn, stored := servertest.Database(t)
	link := servertest.Relayed(t, &dsn)
	db, err := sql.Open("mysql", dsn+"?multiStatements=true")
	servertest.Check(t, err)
	defer db.Close()
	lost := link.LoseAnswerTo("COMMIT")
	if _, err := db.ExecContext(t.Context(),
		"CREATE TABLE t (n INT); BEGIN; DO SLEEP(0.1); INSERT INTO t VALUES (7); DO SLEEP(0.1); COMMIT"); err == nil {
		t.Error("the answer came")
	}
	<-lost
	var n int
	servertest.Check(t, stored.QueryRowContext(t.Context(), "SELECT n FROM t").Scan(&n))
}

func TestServersEndWhenTheirStarterIsKilled(t *testing.T) {
	if os.Getenv("STARTER") != "" {
		fmt.Println(servertest.Own(t, servers.StartRedis).URL)
		time.Sleep(time.Minute)
	}
	dir := t.TempDir()
	starter, err := servers.Spawn(filepath.Join(dir, "output"),
		[]string{"STARTER=1", "TMPDIR=" + dir}, os.Args[0], "-test.run="+t.Name())
	servertest.Check(t, err)
	defer starter.Kill()
	servertest.Check(t, starter.Await(t.Context(), func(context.Context) error {
		_, err := redis.ParseURL(strings.TrimSpace(starter.Output()))
		return err
	}))
	client := servertest.Redis(t, strings.TrimSpace(starter.Output()))
	servertest.Check(t, client.Ping(t.Context()).Err())

	starter.Kill()
	servertest.Eventually(t, 5*time.Second, func() error {
		if client.Ping(t.Context()).Err() == nil {
			return fmt.Errorf("the Redis of process %d still answers", starter.PID())
		}
		return nil
	})
}
