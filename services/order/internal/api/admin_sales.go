package api

import (
	"context"
	"net/http"
	"time"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/api/wire"
	"github.com/seckill-go/seckill/services/order/internal/audit"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func (a *API) createSale(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	var request wire.NewSale
	dryRun, err := decodeWithDryRun(w, r, &request)
	if err != nil {
		return err
	}
	draft, err := request.Draft()
	if err != nil {
		return err
	}
	s, err := a.Admin.CreateSale(ctx, draft, dryRun)
	if err != nil || dryRun {
		return a.writeSale(w, s, err)
	}
	return web.WriteJSON(w, http.StatusCreated, a.saleNow(s))
}

func (a *API) listSales(ctx context.Context, w http.ResponseWriter, _ *http.Request) error {
	sales, err := a.Admin.Sales(ctx)
	return web.Reply(w, saleList{wire.Each(sales, a.saleNow)}, err)
}

func (a *API) saleNow(s *sale.Sale) *client.Sale { return wire.Sale(s, a.Flow.Now()) }

func (a *API) showSale(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	s, err := a.Admin.Sale(ctx, r.PathValue("sale"))
	return a.writeSale(w, s, err)
}

func (a *API) editSale(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	var request wire.Edit
	dryRun, err := decodeWithDryRun(w, r, &request)
	if err != nil {
		return err
	}
	s, err := a.Admin.EditSale(ctx, r.PathValue("sale"), request, dryRun)
	return a.writeSale(w, s, err)
}

func (a *API) restock(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	var request wire.Restock
	key, err := decodeWithKey(w, r, &request)
	if err != nil {
		return err
	}
	s, err := a.Admin.Restock(ctx, r.PathValue("sale"),
		sale.Restock{Key: key, SKU: request.SKU, Quantity: request.Quantity})
	return a.writeSale(w, s, err)
}

func (a *API) extend(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	var request wire.Extend
	key, err := decodeWithKey(w, r, &request)
	if err != nil {
		return err
	}
	s, err := a.Admin.Extend(ctx, r.PathValue("sale"), sale.Extend{Key: key, By: time.Duration(request.By)})
	return a.writeSale(w, s, err)
}

// writeSale answers with s, unless getting it failed.
func (a *API) writeSale(w http.ResponseWriter, s *sale.Sale, err error) error {
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, a.saleNow(s))
}

func (a *API) audit(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	problems, err := a.Admin.Audit(ctx, r.PathValue("sale"))
	found := wire.Each(problems, func(p audit.Problem) client.Problem { return client.Problem(p) })
	return web.Reply(w, client.Audit{OK: len(found) == 0, Problems: found}, err)
}

func (a *API) live(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	live, err := a.Admin.Live(ctx, r.PathValue("sale"))
	return web.Reply(w, &live, err)
}
