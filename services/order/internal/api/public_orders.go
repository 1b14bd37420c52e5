package api

import (
	"context"
	"net/http"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

type orderList struct {
	Orders     []sale.Order `json:"orders"`
	NextCursor string       `json:"next_cursor,omitzero"`
}

var errSwamped = web.Unavailable("More people are buying than can be served just now. Retry, with the same Idempotency-Key.")

func (a *API) buy(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	if a.Flow.Swamped(r.PathValue("sale")) {
		return errSwamped
	}
	body, err := readBody(w, r, maxPublicBody)
	if err != nil {
		return err
	}
	caller, err := a.caller(r)
	if err != nil {
		return err
	}
	var purchase sale.Purchase
	if err := decode(body, &purchase, strictly); err != nil {
		return err
	}
	key, err := idempotencyKey(r, false)
	if err != nil {
		return err
	}
	buy, err := purchase.Command(caller.Buyer, key, sale.NewNonce())
	if err != nil {
		return err
	}
	order, created, err := a.Flow.Buy(ctx, caller, r.PathValue("sale"), buy)
	if err != nil {
		return err
	}
	if created {
		return web.WriteJSON(w, http.StatusCreated, order)
	}
	return web.WriteJSON(w, http.StatusOK, order)
}

func (a *API) listOwnOrders(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	caller, err := a.caller(r)
	if err != nil {
		return err
	}
	orders, err := a.Flow.Orders(ctx, caller, r.PathValue("sale"))
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, orderList{Orders: orders})
}

// onOwnOrder serves a buyer's request about one order.
func (a *API) onOwnOrder(act func(context.Context, flow.Caller, sale.OrderID) (*sale.Order, error)) web.Handler {
	return func(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
		if _, err := readBody(w, r, maxPublicBody); err != nil {
			return err
		}
		caller, err := a.caller(r)
		if err != nil {
			return err
		}
		id, err := orderID(r)
		if err != nil {
			return err
		}
		order, err := act(ctx, caller, id)
		if err != nil {
			return aboutOrder(err)
		}
		return web.WriteJSON(w, http.StatusOK, order)
	}
}

func (a *API) pay(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r, maxPublicBody)
	if err != nil {
		return err
	}
	if err := a.Provider.Verify(body, r.Header); err != nil {
		return err
	}
	var notice sale.Notice
	if err := decode(body, &notice); err != nil {
		return err
	}
	pay, err := notice.Command()
	if err != nil {
		return err
	}
	payment, err := a.Flow.Pay(ctx, pay)
	if err != nil {
		return err
	}
	answer := struct {
		Result string      `json:"result"`
		Reason sale.Reason `json:"reason,omitzero"`
	}{"paid", payment.Reason}
	if payment.Reason != "" {
		answer.Result = "refund_due"
	}
	return web.WriteJSON(w, http.StatusOK, &answer)
}
