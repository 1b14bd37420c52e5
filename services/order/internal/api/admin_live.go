package api

import (
	"context"
	"net/http"

	"github.com/seckill-go/seckill/services/internal/web"
)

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
