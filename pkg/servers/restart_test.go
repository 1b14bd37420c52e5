//go:build long

package servers_test

import (
	"database/sql"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

// checkRestartAndWipe takes a function that reports whether the server has what the test stored.
func checkRestartAndWipe(t *testing.T, server *servers.Server, stored func() bool) {
	t.Helper()
	server.Kill()
	servertest.Check(t, server.Restart(t.Context()))
	if !stored() {
		t.Error("Restart lost the data")
	}
	servertest.Check(t, server.Wipe(t.Context()))
	if stored() {
		t.Error("Wipe kept the data")
	}
}

func TestRedisRestarts(t *testing.T) {
	t.Parallel()
	server := servertest.Own(t, servers.StartRedis)
	client := servertest.Redis(t, server.URL)
	servertest.Check(t, client.Incr(t.Context(), "kept").Err())
	servertest.Check(t, client.Save(t.Context()).Err())
	checkRestartAndWipe(t, server, func() bool {
		n, err := client.Exists(t.Context(), "kept").Result()
		servertest.Check(t, err)
		return n == 1
	})
}

func TestMySQLRestarts(t *testing.T) {
	t.Parallel()
	server := servertest.Own(t, servers.StartMySQL)
	db, err := sql.Open("mysql", server.URL)
	servertest.Check(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "CREATE TABLE kept (n INT)")
	servertest.Check(t, err)
	checkRestartAndWipe(t, server, func() bool {
		servertest.Check(t, db.PingContext(t.Context()))
		_, err := db.ExecContext(t.Context(), "DELETE FROM kept")
		return err == nil
	})
}

func TestRabbitMQRaisesItsAlarmAndRestarts(t *testing.T) {
	t.Parallel()
	server := servertest.Own(t, servers.StartRabbitMQ)
	open := func() (*amqp.Connection, *amqp.Channel) {
		conn, err := amqp.Dial(server.URL)
		servertest.Check(t, err)
		channel, err := conn.Channel()
		servertest.Check(t, err)
		return conn, channel
	}
	conn, channel := open()
	_, err := channel.QueueDeclare("kept", true, false, false, false, amqp.Table{"x-queue-type": "quorum"})
	servertest.Check(t, err)
	notices := conn.NotifyBlocked(make(chan amqp.Blocking, 2))
	for _, on := range []bool{true, false} {
		servertest.Check(t, server.SetMemoryAlarm(t.Context(), on))
		servertest.Check(t, channel.PublishWithContext(t.Context(), "", "kept", false, false, amqp.Publishing{}))
		select {
		case notice := <-notices:
			if notice.Active != on {
				t.Errorf("alarm %v, blocked %v", on, notice.Active)
			}
		case <-time.After(10 * time.Second):
			t.Fatalf("alarm %v, and the publisher was not told", on)
		}
	}
	checkRestartAndWipe(t, server, func() bool {
		_, channel := open()
		_, err := channel.QueueDeclarePassive("kept", true, false, false, false, nil)
		return err == nil
	})
}
