package shop

import (
	"context"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const maxBody = 4 << 10

// login stands in for a shop's login, which would check who is asking before it signed a token.
func (s *Shop) login(_ context.Context, w http.ResponseWriter, r *http.Request) error {
	buyer, err := readID(w, r, "buyer")
	if err != nil {
		return err
	}
	token, err := s.Mint(buyer)
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, struct {
		Token string `json:"token"`
	}{token})
}

// pay stands in for a payment provider and for the shop's backend that hears
// from it. The amount comes from the order, never from the browser.
func (s *Shop) pay(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	id, err := readID(w, r, "order_id")
	if err != nil {
		return err
	}
	order, err := s.public.As(web.BearerToken(r)).Order(ctx, id)
	if err != nil {
		return err
	}
	result, err := s.charge(ctx, order)
	if err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, result)
}

// charge names the payment after the order, so that paying twice is one payment.
func (s *Shop) charge(ctx context.Context, order client.Order) (client.PaymentResult, error) {
	return s.public.Pay(ctx, s.PaymentSecret,
		client.Payment{PaymentID: "pay_" + order.ID, OrderID: order.ID, Amount: order.Amount, Currency: order.Currency})
}

// readID reads a body of one member. It must be labelled as JSON, which a page
// on another site cannot do.
func readID(w http.ResponseWriter, r *http.Request, name string) (string, error) {
	var body map[string]string
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") ||
		json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxBody), &body) != nil ||
		sale.CheckID(name, body[name]) != nil {
		return "", web.Invalid(name, "must be 1 to 255 bytes, in an object sent as application/json")
	}
	return body[name], nil
}
