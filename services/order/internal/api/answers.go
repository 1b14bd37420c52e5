package api

import (
	"bytes"
	"errors"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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
	sale.RouteNotFound:        http.StatusNotFound,
	sale.MethodNotAllowed:     http.StatusMethodNotAllowed,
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
	sale.Unavailable:          http.StatusServiceUnavailable,
}

var errUnavailable = sale.Refuse(sale.Unavailable, "The service cannot answer now, and the request may or may not have taken effect. Retry it, with the same Idempotency-Key.")

// Header values that every answer shares, so that none allocates them.
var (
	jsonType    = []string{"application/json"}
	problemType = []string{"application/problem+json"}
	noStore     = []string{"no-store"}
)

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// problem is RFC 9457's form.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	*sale.Refusal
}

// writeProblem answers with err's refusal. Any other error is ours: it is logged,
// at most once a second, and the caller hears only "unavailable".
func (a *API) writeProblem(w http.ResponseWriter, r *http.Request, err error) sale.Code {
	refusal, ok := errors.AsType[*sale.Refusal](err)
	if !ok {
		refusal = errUnavailable
		w.Header().Set("Retry-After", "1")
		if r.Context().Err() == nil {
			a.failureLog.Do(func() { a.Log.Error("answering 503", "route", r.Pattern, "error", err) })
		}
	}
	if limited, ok := errors.AsType[*flow.RateLimited](err); ok {
		limited.Result.SetHeaders(w.Header())
	}
	if refusal.Code == sale.Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	status := statusOf[refusal.Code]
	_ = write(w, status, problemType, &problem{http.StatusText(status), status, refusal})
	return refusal.Code
}

func writeJSON(w http.ResponseWriter, status int, answer any) error {
	return write(w, status, jsonType, answer)
}

func write(w http.ResponseWriter, status int, contentType []string, answer any) error {
	body := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(body)
	body.Reset()
	// An audit may quote a damaged row, which need not be UTF-8.
	if err := json.MarshalWrite(body, answer, jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	w.Header()["Content-Type"], w.Header()["Cache-Control"] = contentType, noStore
	w.WriteHeader(status)
	body.WriteByte('\n')
	_, _ = w.Write(body.Bytes()) // if the caller has gone, there is nobody to tell
	return nil
}
