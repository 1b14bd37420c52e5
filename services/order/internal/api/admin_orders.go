package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/api/wire"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func (a *API) listOrders(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	q, err := web.ParseListQuery(r, "status", "buyer", "format")
	if err != nil {
		return err
	}
	status := sale.Status(q.Get("status"))
	if !slices.Contains([]sale.Status{"", sale.Pending, sale.Paid, sale.Cancelled, sale.Expired}, status) {
		return sale.Invalid("status", "must be pending, paid, cancelled or expired")
	}
	list, err := a.Admin.Orders(ctx, r.PathValue("sale"), status, q.Get("buyer"))
	if err != nil {
		return err
	}
	if q.CSV {
		return ordersCSV.Stream(w, r, r.PathValue("sale")+"-orders", list.Walk)
	}
	orders, err := list.Page(ctx, &sale.Order{ID: sale.OrderID{Seq: q.After.Number}}, q.Limit+1)
	orders, next := web.CutPage(orders, q.Limit, func(o *sale.Order) web.Cursor { return web.Cursor{Number: o.ID.Seq} })
	return web.Reply(w, orderList{wire.Each(orders, wire.Order), next}, err)
}

// onOrder serves a request about the order that its path names.
func onOrder(act func(context.Context, sale.OrderID) (*sale.Order, error)) web.Handler {
	return func(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
		id, err := sale.ParseOrderID(r.PathValue("id"))
		if err != nil {
			return err
		}
		order, err := act(ctx, id)
		if err != nil {
			return err
		}
		return web.WriteJSON(w, http.StatusOK, wire.Order(order))
	}
}

func (a *API) listRefunds(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	q, err := web.ParseListQuery(r, "sale", "format")
	if err != nil {
		return err
	}
	list, err := a.Admin.RefundsDue(ctx, q.Get("sale"))
	if err != nil {
		return err
	}
	if q.CSV {
		return refundsCSV.Stream(w, r, "refunds", list.Walk)
	}
	refunds, err := list.Page(ctx, sale.Payment{SaleNumber: q.After.Number, Pay: sale.Pay{ID: q.After.Text}}, q.Limit+1)
	refunds, next := web.CutPage(refunds, q.Limit, func(p sale.Payment) web.Cursor {
		return web.Cursor{Number: p.SaleNumber, Text: p.ID}
	})
	return web.Reply(w, struct {
		Refunds    []*client.Refund `json:"refunds"`
		NextCursor string           `json:"next_cursor,omitzero"`
	}{wire.Each(refunds, wire.Refund), next}, err)
}

func (a *API) markRefunded(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	refund, err := a.Admin.MarkRefunded(ctx, r.PathValue("payment"))
	return web.Reply(w, wire.Refund(refund), err)
}
