package api

import (
	"errors"
	"net/http"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/admin"
	"github.com/seckill-go/seckill/services/order/internal/api/wire"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

var statusOf = map[sale.Code]int{
	sale.InvalidRequest:       http.StatusBadRequest,
	sale.SaleNotFound:         http.StatusNotFound,
	sale.ItemNotFound:         http.StatusNotFound,
	sale.OrderNotFound:        http.StatusNotFound,
	sale.RefundNotFound:       http.StatusNotFound,
	sale.LimitReached:         http.StatusConflict,
	sale.TooManyLapsed:        http.StatusConflict,
	sale.Ended:                http.StatusConflict,
	sale.Paused:               http.StatusConflict,
	sale.NotStarted:           http.StatusConflict,
	sale.SoldOut:              http.StatusConflict,
	sale.NotEnoughStock:       http.StatusConflict,
	sale.OrderNotPending:      http.StatusConflict,
	sale.PaymentConflict:      http.StatusConflict,
	sale.SaleExists:           http.StatusConflict,
	sale.IdempotencyKeyReused: http.StatusUnprocessableEntity,
}

// problem has the members that only some codes add.
type problem struct {
	web.Problem
	Orders    []*client.Order `json:"orders,omitzero"`
	MayReturn *bool           `json:"may_return,omitzero"`
	Level     sale.Level      `json:"level,omitzero"`
}

// writeRefusal answers with err if it is meant for the caller, and returns its code.
func writeRefusal(w http.ResponseWriter, err error) (code string) {
	var p problem
	refusal, isRefusal := errors.AsType[*sale.Refusal](err)
	limited, isLimited := errors.AsType[*flow.RateLimited](err)
	switch {
	case isRefusal:
		p.Status, p.Code = statusOf[refusal.Code], string(refusal.Code)
		p.Detail, p.Field = refusal.Detail, refusal.Field
		if refusal.Code == sale.LimitReached {
			p.Orders = wire.Each(refusal.Orders, wire.Order)
		}
		if refusal.Code == sale.SoldOut {
			p.MayReturn = &refusal.MayReturn
		}
	case isLimited:
		limited.Result.SetHeaders(w.Header())
		p.Status, p.Code, p.Level = http.StatusTooManyRequests, "rate_limited", limited.Level
		p.Detail = "Too many requests. Try again after the seconds in Retry-After."
	case errors.Is(err, flow.ErrOverloaded):
		p.Problem = *web.Unavailable(
			"More people are buying than can be served just now. Retry, with the same Idempotency-Key.")
	case errors.Is(err, admin.ErrNoFunnel):
		p.Problem = *web.Unavailable("The live view is kept in Redis, which is not answering. " +
			"The sale goes on, and its counts are added when Redis is back.")
	case errors.Is(err, admin.ErrBroker):
		p.Problem = *web.Unavailable("Dead letters are kept in " + err.Error() + ".")
	default:
		return ""
	}
	p.Write(w, &p)
	return p.Code
}
