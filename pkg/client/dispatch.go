package client

import (
	"context"
	"iter"
	"net/url"
	"time"
)

// Shipment is a paid order on its way. The warehouse's webhook gets the fields up to Drill.
type Shipment struct {
	ID        string            `json:"id"`
	OrderID   string            `json:"order_id"`
	Sale      string            `json:"sale"`
	SKU       string            `json:"sku"`
	Quantity  int               `json:"quantity"`
	Buyer     string            `json:"buyer"`
	Amount    int64             `json:"amount"`
	Currency  string            `json:"currency"`
	PaymentID string            `json:"payment_id,omitzero"`
	PaidAt    time.Time         `json:"paid_at"`
	Metadata  map[string]string `json:"metadata,omitzero"`
	Drill     bool              `json:"drill,omitzero"`

	CreatedAt time.Time `json:"created_at,omitzero"`
	// Delivery to the warehouse is "pending", "delivered", "parked" or, for a drill, "withheld".
	Delivery    string `json:"delivery,omitzero"`
	Failures    int    `json:"failures,omitzero"`
	LastFailure string `json:"last_failure,omitzero"`
}

// Dispatch calls dispatch's API. It is a small value, safe to copy and to share.
type Dispatch struct{ caller caller }

// NewDispatch returns a client of dispatch's listener, such as http://127.0.0.1:8082. It takes the admin token.
func NewDispatch(baseURL, token string, options Options) Dispatch {
	return Dispatch{newCaller(baseURL, token, options)}
}

// Shipments yields the shipments of one sale or, with "", of all.
func (d Dispatch) Shipments(ctx context.Context, sale string) iter.Seq2[Shipment, error] {
	return paged(ctx, d.caller, "/v1/shipments?sale="+url.QueryEscape(sale), func(p page) []Shipment {
		return p.Shipments
	})
}
