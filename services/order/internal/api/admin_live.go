package api

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/services/order/internal/expiry"
)

const serversWithin = 2 * time.Second

var errNoFunnel = web.Unavailable("The live view is kept in Redis, which is not answering. The sale goes on, and its counts are added when Redis is back.")

func (a *API) live(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	snapshot, err := a.Ledger.Snapshot(ctx, r.PathValue("sale"))
	if err != nil {
		return err
	}
	live, err := a.Flow.Funnel.Read(ctx, snapshot.Sale.ID)
	if err != nil {
		return errNoFunnel // the breaker logs the cause
	}
	return web.WriteJSON(w, http.StatusOK, &live)
}

// servers says which of the three this instance can reach now.
func (a *API) servers(ctx context.Context, w http.ResponseWriter, _ *http.Request) error {
	ctx, cancel := context.WithTimeout(ctx, serversWithin)
	defer cancel()
	var (
		probes sync.WaitGroup
		up     struct {
			MySQL    bool `json:"mysql"`
			Redis    bool `json:"redis"`
			RabbitMQ bool `json:"rabbitmq"`
		}
	)
	probes.Go(func() { up.MySQL = a.Ledger.Ping(ctx) == nil })
	probes.Go(func() { up.Redis = a.Redis.Do(ctx, "PING").Err() == nil })
	probes.Go(func() {
		_, err := a.Broker.Depth(ctx, expiry.Queue)
		up.RabbitMQ = err == nil
	})
	probes.Wait()
	return web.WriteJSON(w, http.StatusOK, &up)
}
