package api

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func (a *API) listOrders(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	q, err := web.ParseListQuery(r, "status", "buyer", "format")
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
	if csv, err := wantsCSV(q); err != nil {
		return err
	} else if csv {
		return streamCSV(a, w, r, r.PathValue("sale")+"-orders", orderColumns, orderRow, func(ctx context.Context, last *sale.Order) ([]sale.Order, error) {
			if query.Limit = web.MaxPage; last != nil {
				query.AfterSeq = last.ID.Seq
			}
			return a.Ledger.Orders(ctx, r.PathValue("sale"), query)
		})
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
	return web.WriteJSON(w, http.StatusOK, order)
}

func (a *API) cancelOrder(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	id, err := orderID(r)
	if err != nil {
		return err
	}
	result, err := a.Ledger.Apply(ctx, id.Sale, sale.Cancel{Order: id, Staff: true})
	if err != nil {
		return aboutOrder(err)
	}
	return web.WriteJSON(w, http.StatusOK, result.Order)
}

// parseSaleFilter reads the query of a list that may be narrowed to a sale. A
// mistyped id must not look like an empty list.
func (a *API) parseSaleFilter(ctx context.Context, r *http.Request, more ...string) (web.ListQuery, error) {
	q, err := web.ParseListQuery(r, append(more, "sale")...)
	if err == nil && q.Get("sale") != "" {
		_, err = a.Ledger.Snapshot(ctx, q.Get("sale"))
	}
	return q, err
}

func (a *API) listRefunds(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	q, err := a.parseSaleFilter(ctx, r, "format")
	if err != nil {
		return err
	}
	afterSale, afterID, _ := strings.Cut(q.After, ".")
	if csv, err := wantsCSV(q); err != nil {
		return err
	} else if csv {
		return streamCSV(a, w, r, "refunds", refundColumns, refundRow, func(ctx context.Context, last *sale.Payment) ([]sale.Payment, error) {
			if last != nil {
				afterSale, afterID = last.Sale, last.ID
			}
			return a.Ledger.RefundsDue(ctx, q.Get("sale"), afterSale, afterID, web.MaxPage)
		})
	}
	refunds, err := a.Ledger.RefundsDue(ctx, q.Get("sale"), afterSale, afterID, q.Limit+1)
	if err != nil {
		return err
	}
	var answer struct {
		Refunds    []sale.Payment `json:"refunds"`
		NextCursor string         `json:"next_cursor,omitzero"`
	}
	answer.Refunds, answer.NextCursor = web.CutPage(refunds, q.Limit, func(p sale.Payment) string { return p.Sale + "." + p.ID })
	return web.WriteJSON(w, http.StatusOK, answer)
}

func (a *API) markRefunded(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	refund, err := a.Ledger.MarkRefunded(ctx, r.PathValue("payment"))
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, refund)
}
