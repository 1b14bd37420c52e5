package api

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/seckill-go/seckill/services/internal/web"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func (a *API) listOrders(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	q, err := web.ParseListQuery(r, "status", "buyer")
	if err != nil {
		return err
	}
	query := ledger.OrderQuery{Status: sale.Status(q.Get("status")), Buyer: q.Get("buyer"), Limit: q.Limit + 1}
	if !slices.Contains([]sale.Status{"", sale.Pending, sale.Paid, sale.Cancelled, sale.Expired}, query.Status) {
		return sale.Invalid("status", "must be pending, paid, cancelled or expired")
	}
	if query.AfterSeq, err = q.AfterNumber(); err != nil {
		return err
	}
	orders, err := a.Ledger.Orders(ctx, r.PathValue("sale"), query)
	if err != nil {
		return err
	}
	var answer orderList
	answer.Orders, answer.NextCursor = web.CutPage(orders, q.Limit, func(o sale.Order) string { return strconv.FormatInt(o.ID.Seq, 10) })
	return web.WriteJSON(w, http.StatusOK, answer)
}

func (a *API) showOrder(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	id, err := orderID(r)
	if err != nil {
		return err
	}
	order, err := a.Ledger.Order(ctx, id)
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, &order)
}

func (a *API) cancelOrder(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	id, err := orderID(r)
	if err != nil {
		return err
	}
	result, err := a.Flow.Apply(ctx, id.Sale, sale.Cancel{Order: id, Staff: true})
	if err != nil {
		return aboutOrder(err)
	}
	return web.WriteJSON(w, http.StatusOK, &result.Order)
}

func (a *API) listRefunds(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	q, err := web.ParseListQuery(r, "sale")
	if err != nil {
		return err
	}
	if q.Get("sale") != "" { // a mistyped id must not look like "no refunds due"
		if _, err := a.Ledger.Snapshot(ctx, q.Get("sale")); err != nil {
			return err
		}
	}
	refunds, err := a.Ledger.RefundsDue(ctx, q.Get("sale"), q.After, q.Limit+1)
	if err != nil {
		return err
	}
	var answer struct {
		Refunds    []sale.Payment `json:"refunds"`
		NextCursor string         `json:"next_cursor,omitzero"`
	}
	answer.Refunds, answer.NextCursor = web.CutPage(refunds, q.Limit, func(p sale.Payment) string { return p.ID })
	return web.WriteJSON(w, http.StatusOK, answer)
}

func (a *API) markRefunded(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	refund, err := a.Ledger.MarkRefunded(ctx, r.PathValue("payment"))
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, refund)
}
