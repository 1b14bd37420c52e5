package checkup

import (
	"context"

	"github.com/seckill-go/seckill/pkg/mq"
)

// RabbitMQ checks that the broker takes messages.
func RabbitMQ(ctx context.Context, broker *mq.Client) (r Report) {
	version, err := broker.Probe(ctx)
	if version != "" {
		r.version("RabbitMQ", version, 3, 10) // before that, dead-lettering can lose messages
	}
	if err != nil {
		r.add(Fail, "RabbitMQ",
			"It takes no messages, so events and shipments would wait in the outbox: %v. See SECKILL_AMQP_URL.", err)
	} else {
		r.add(OK, "RabbitMQ publishing", "It confirms messages, and has no alarm.")
	}
	return r
}
