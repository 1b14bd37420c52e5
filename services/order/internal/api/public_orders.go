package api

import (
	"context"
	"net/http"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/api/wire"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

type orderList struct {
	Orders     []*client.Order `json:"orders"`
	NextCursor string          `json:"next_cursor,omitzero"`
}

func (a *API) buy(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	body, err := web.ReadBody(w, r, maxPublicBody)
	if err != nil {
		return err
	}
	caller, err := a.caller(r)
	if err != nil {
		return err
	}
	var purchase wire.Purchase
	if err := web.Decode(body, &purchase, web.Strictly); err != nil {
		return err
	}
	key, err := idempotencyKey(r, false)
	if err != nil {
		return err
	}
	buy, err := purchase.Command(caller.Buyer, key)
	if err != nil {
		return err
	}
	outcome, err := a.Flow.Buy(ctx, caller, r.PathValue("sale"), buy)
	if err != nil {
		return err
	}
	if outcome.Repeat {
		return web.WriteJSON(w, http.StatusOK, wire.Order(outcome.Order))
	}
	return web.WriteJSON(w, http.StatusCreated, wire.Order(outcome.Order))
}

func (a *API) listOwnOrders(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	caller, err := a.caller(r)
	if err != nil {
		return err
	}
	orders, err := a.Flow.Orders(ctx, caller, r.PathValue("sale"))
	return web.Reply(w, orderList{Orders: wire.Each(orders, wire.Order)}, err)
}

// onOwnOrder serves a buyer's request about one order.
func (a *API) onOwnOrder(act func(context.Context, flow.Caller, sale.OrderID) (*sale.Order, error)) web.Handler {
	return func(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
		if _, err := web.ReadBody(w, r, maxPublicBody); err != nil {
			return err
		}
		caller, err := a.caller(r)
		if err != nil {
			return err
		}
		return onOrder(func(ctx context.Context, id sale.OrderID) (*sale.Order, error) {
			return act(ctx, caller, id)
		})(ctx, w, r)
	}
}

func (a *API) pay(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	body, err := web.ReadBody(w, r, maxPublicBody)
	if err != nil {
		return err
	}
	if err := a.Provider.Verify(body, r.Header); err != nil {
		return err
	}
	var notice wire.Notice
	if err := web.Decode(body, &notice); err != nil {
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
	answer := client.PaymentResult{Result: "paid", Reason: string(payment.Reason)}
	if payment.Reason != "" {
		answer.Result = "refund_due"
	}
	return web.WriteJSON(w, http.StatusOK, &answer)
}
