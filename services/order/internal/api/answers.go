package api

import (
	"errors"
	"net/http"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

var statusOf = map[sale.Code]int{
	sale.InvalidRequest:       http.StatusBadRequest,
	sale.Unauthenticated:      http.StatusUnauthorized,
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
	sale.TooLarge:             http.StatusRequestEntityTooLarge,
	sale.IdempotencyKeyReused: http.StatusUnprocessableEntity,
	sale.RateLimited:          http.StatusTooManyRequests,
}

// problem is RFC 9457's form.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	*sale.Refusal
}

// writeRefusal answers with err if it is a refusal, and returns its code.
func writeRefusal(w http.ResponseWriter, err error) (code string) {
	refusal, ok := errors.AsType[*sale.Refusal](err)
	if !ok {
		return ""
	}
	if limited, ok := errors.AsType[*flow.RateLimited](err); ok {
		limited.Result.SetHeaders(w.Header())
	}
	status := statusOf[refusal.Code]
	web.WriteProblem(w, status, problem{http.StatusText(status), status, refusal})
	return string(refusal.Code)
}
