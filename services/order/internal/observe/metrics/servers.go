package metrics

import "github.com/seckill-go/seckill/internal/gauges"

// What is asked of the servers, and so is the same on every instance.
var (
	ServerUp = gauges.New("seckill_server_up", "1 if this instance can reach the server.", "server")
	Units    = gauges.New("seckill_units",
		"Units available, held and sold in each sale that has not ended or still holds some.", "sale", "state")
	UnitsSold = gauges.New("seckill_units_sold",
		"Units sold in all sales ever, to compare with seckill_dispatch_units_shipped.")
	OutboxAge = gauges.New("seckill_outbox_age_seconds",
		"How long the oldest of the events or timers has waited for RabbitMQ.", "of")
	Queued      = gauges.New("seckill_queue_messages", "Messages that wait for a consumer.", "queue")
	DeadLetters = gauges.New("seckill_dead_letters", "Messages that are parked.", "queue")
)
