package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/services/drill/internal/load"
)

// The parts of a stack that a fault can harm.
const (
	orderPart    = "order"
	dispatchPart = "dispatch"
	redisPart    = "Redis"
	rabbitMQPart = "RabbitMQ"
	mysqlPart    = "MySQL"
	linksPart    = "links"
)

const slowLink = 30 * time.Millisecond

// Fault is one way to harm a stack. It has ended when its run returns.
type Fault struct {
	Name string `json:"name"`
	Does string `json:"does"`
	// Cluster means that its part runs as a cluster, which it leaves a node short.
	Cluster bool `json:"cluster"`

	part string
	run  func(turn) error
}

// turn is one run of a fault.
type turn struct {
	*stack
	ctx   context.Context
	drill *load.Drill
	// span is how long the harm lasts, and victim the order instance that it may pick on.
	span   time.Duration
	victim *service
}

// Faults is all of them.
var Faults = []Fault{
	{Name: "order-kill", part: orderPart, Does: "kill -9 of an order instance, then a restart",
		run: func(t turn) error { return t.kill(t.victim.Process, t.victim.start) }},
	{Name: "order-freeze", part: orderPart, Does: "SIGSTOP of an order instance",
		run: func(t turn) error { return t.freeze(t.victim.Process) }},
	{
		Name: "rolling-restart", part: orderPart,
		Does: "SIGTERM and a restart of each order instance in turn", run: turn.restartEach,
	},
	{Name: "dispatch-kill", part: dispatchPart, Does: "kill -9 of dispatch, then a restart",
		run: func(t turn) error { return t.kill(t.dispatch.Process, t.dispatch.start) }},
	{Name: "dispatch-freeze", part: dispatchPart, Does: "SIGSTOP of dispatch",
		run: func(t turn) error { return t.freeze(t.dispatch.Process) }},

	{Name: "redis-kill", part: redisPart, Does: "kill -9 of Redis, which comes back empty",
		run: func(t turn) error { return t.kill(t.redis.Process, t.redis.Wipe) }},
	{Name: "redis-freeze", part: redisPart, Does: "SIGSTOP of Redis",
		run: func(t turn) error { return t.freeze(t.redis.Process) }},
	{Name: "redis-empty", part: redisPart, Does: "FLUSHALL and SCRIPT FLUSH, again and again", run: turn.emptyRedis},
	{
		Name: "redis-rollback", part: redisPart,
		Does: "Redis restarted from a snapshot that is seconds old", run: turn.rollRedisBack,
	},

	{Name: "rabbitmq-kill", part: rabbitMQPart, Does: "kill -9 of RabbitMQ, then a restart",
		run: func(t turn) error { return t.kill(t.rabbitMQ.Process, t.rabbitMQ.Restart) }},
	{Name: "rabbitmq-freeze", part: rabbitMQPart, Does: "SIGSTOP of RabbitMQ",
		run: func(t turn) error { return t.freeze(t.rabbitMQ.Process) }},
	{Name: "rabbitmq-alarm", part: rabbitMQPart, Does: "a memory alarm, which blocks publishers", run: turn.raiseAlarm},
	{
		Name: "rabbitmq-wipe", part: rabbitMQPart,
		Does: "RabbitMQ restarted with no data, then the operator's replay of events", run: turn.wipeRabbitMQ,
	},

	{Name: "mysql-kill", part: mysqlPart, Does: "kill -9 of MySQL, then a restart",
		run: func(t turn) error { return t.kill(t.mysql.Process, t.mysql.Restart) }},
	{Name: "mysql-freeze", part: mysqlPart, Does: "SIGSTOP of MySQL",
		run: func(t turn) error { return t.freeze(t.mysql.Process) }},
	{
		Name: "mysql-lost-commit", part: mysqlPart,
		Does: "connections cut between COMMIT and its answer, again and again", run: turn.loseCommits,
	},
	{Name: "slow-links", part: linksPart, Does: "30 ms more each way to all three servers", run: turn.slowLinks},

	{Name: sentinelFailover, part: redisPart, Cluster: true, Does: "kill -9 of the primary that three Sentinels watch",
		run: func(t turn) error { return t.sentinel.FailOver(t.ctx) }},
	{Name: clusterFailover, part: redisPart, Cluster: true,
		Does: "kill -9 of the Redis Cluster primary that has the sale's stock",
		run:  func(t turn) error { return t.redisCluster.FailOver(t.ctx, t.drill.Sale) }},
	{Name: nodeKill, part: rabbitMQPart, Cluster: true,
		Does: "kill -9 of the one of three RabbitMQ nodes that the services use",
		run:  func(t turn) error { t.rabbitMQCluster.Nodes[0].Kill(); return t.wait() }},
	{
		Name: mysqlFailover, part: mysqlPart,
		Cluster: true, Does: "kill -9 of MySQL, and its semi-synchronous replica promoted", run: turn.promoteReplica,
	},
}

func (t turn) wait() error { return load.Sleep(t.ctx, t.span) }

func (t turn) kill(process *servers.Process, restart func(context.Context) error) error {
	process.Kill()
	if err := t.wait(); err != nil {
		return err
	}
	return restart(t.ctx)
}

func (t turn) freeze(process *servers.Process) error {
	process.Freeze()
	defer process.Thaw()
	return t.wait()
}

// repeat does harm five times a second, for the span.
func (t turn) repeat(harm func() error) error {
	_, err := load.Poll(t.ctx, time.Second/5, t.span, func() (bool, error) { return false, harm() })
	return err
}

func (t turn) restartEach() error {
	for _, instance := range t.orders {
		if err := instance.stop(t.ctx); err != nil {
			return err
		}
		if err := instance.start(t.ctx); err != nil {
			return err
		}
		if err := load.Sleep(t.ctx, t.span/time.Duration(len(t.orders))); err != nil {
			return err
		}
	}
	return nil
}

func (t turn) emptyRedis() error {
	return t.repeat(func() error {
		return errors.Join(t.redis.Redis(t.ctx, "FLUSHALL").Err(), t.redis.Redis(t.ctx, "SCRIPT", "FLUSH").Err())
	})
}

func (t turn) rollRedisBack() error {
	if err := cmp.Or(t.redis.Redis(t.ctx, "SAVE").Err(), t.wait()); err != nil {
		return err
	}
	return t.redis.Restart(t.ctx)
}

func (t turn) raiseAlarm() error {
	return cmp.Or(t.rabbitMQ.SetMemoryAlarm(t.ctx, true), t.wait(), t.rabbitMQ.SetMemoryAlarm(t.ctx, false))
}

// wipeRabbitMQ loses events that RabbitMQ had confirmed. Only a replay brings them back (P6).
func (t turn) wipeRabbitMQ() error {
	if err := t.rabbitMQ.Wipe(t.ctx); err != nil {
		return err
	}
	events, err := t.drill.Admin.ReplayEvents(t.ctx, t.drill.Sale)
	if err != nil {
		return fmt.Errorf("replay the events: %w", err)
	}
	t.drill.Result.Notes = append(t.drill.Result.Notes,
		fmt.Sprintf("After rabbitmq-wipe the drill replayed the sale's events (%d), as an operator must.", events))
	return nil
}

// loseCommits takes turns at purchases and payments. The COMMIT is in the same packet as their
// INSERT. A purchase is known by its timer, since expiries and payments write to orders too.
func (t turn) loseCommits() error {
	statement, next := "INSERT INTO outbox_timers", "INSERT INTO payments"
	return t.repeat(func() error {
		select {
		case <-t.mysqlLink.LoseAnswerTo(statement):
			statement, next = next, statement
			return nil
		case <-time.After(recoveryTimeout):
			return fmt.Errorf("no %s passed the relay", statement)
		case <-t.ctx.Done():
			return t.ctx.Err()
		}
	})
}

func (t turn) slowLinks() error {
	for _, link := range t.links {
		link.Delay(slowLink)
		defer link.Delay(0)
	}
	return t.wait()
}

func (t turn) promoteReplica() error {
	err := t.mysqlPair.FailOver(t.ctx)
	t.mysqlLink.Retarget(t.mysqlPair.Nodes[1].Address)
	return err
}
