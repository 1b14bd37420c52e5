package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Public calls the public API. It is a small value, safe to copy and to share.
type Public struct{ caller caller }

// NewPublic returns a client of the public listener, such as http://127.0.0.1:8080.
func NewPublic(baseURL string, options Options) Public {
	return Public{newCaller(baseURL, "", options)}
}

// As returns a client that calls as the buyer whose JWT this is.
func (p Public) As(token string) Public {
	p.caller.token = token
	return p
}

// segment escapes an id for a path. Dots too, so that ".." is only an id.
func segment(id string) string { return strings.ReplaceAll(url.PathEscape(id), ".", "%2E") }

// Sales lists the sales, other than drills.
func (p Public) Sales(ctx context.Context) ([]Sale, error) {
	list, err := call[page](ctx, p.caller, request{method: http.MethodGet, path: "/v1/sales"})
	return list.Sales, err
}

// Sale reads a sale. Its figures are at most a second old.
func (p Public) Sale(ctx context.Context, id string) (Sale, error) {
	return call[Sale](ctx, p.caller, request{method: http.MethodGet, path: "/v1/sales/" + segment(id)})
}

// Buy places an order, or finds the one that its key placed. If it gives up
// without knowing whether it did, the error is an *UnknownOutcome.
func (p Public) Buy(ctx context.Context, sale string, purchase Purchase) (Order, error) {
	return call[Order](ctx, p.caller, request{
		method: http.MethodPost, path: "/v1/sales/" + segment(sale) + "/orders",
		body: purchase, key: cmp.Or(purchase.Key, rand.Text()),
	})
}

// Orders lists the buyer's orders in a sale.
func (p Public) Orders(ctx context.Context, sale string) ([]Order, error) {
	list, err := call[page](ctx, p.caller,
		request{method: http.MethodGet, path: "/v1/sales/" + segment(sale) + "/orders"})
	return list.Orders, err
}

// Order reads one of the buyer's orders.
func (p Public) Order(ctx context.Context, id string) (Order, error) {
	return call[Order](ctx, p.caller, request{method: http.MethodGet, path: "/v1/orders/" + segment(id)})
}

// Cancel cancels one of the buyer's orders.
func (p Public) Cancel(ctx context.Context, id string) (Order, error) {
	return call[Order](ctx, p.caller, request{method: http.MethodPost, path: "/v1/orders/" + segment(id) + "/cancel"})
}

// Pay sends a payment notice, signed with the payment secret ("whsec_...").
func (p Public) Pay(ctx context.Context, secret string, payment Payment) (PaymentResult, error) {
	id := "msg_" + rand.Text()
	sign := func(header http.Header, body []byte) error {
		signer, err := webhooks.NewWebhook(secret)
		if err != nil {
			return err
		}
		now := time.Now()
		signature, err := signer.Sign(id, now, body)
		header.Set(webhooks.HeaderWebhookID, id)
		header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
		header.Set(webhooks.HeaderWebhookSignature, signature)
		return err
	}
	return call[PaymentResult](ctx, p.caller,
		request{method: http.MethodPost, path: "/v1/payments", body: payment, sign: sign})
}
