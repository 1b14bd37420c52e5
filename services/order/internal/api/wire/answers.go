// Package wire is the JSON that users see: requests, answers, events and the
// change log. Neither the rules nor the stored sales depend on it.
package wire

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/seckill-go/seckill/internal/duration"
	"github.com/seckill-go/seckill/internal/events"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// Sale is a sale as it is read back.
type Sale struct {
	ID              string        `json:"id"`
	Currency        string        `json:"currency"`
	Name            string        `json:"name"`
	StartsAt        time.Time     `json:"starts_at"`
	EndsAt          time.Time     `json:"ends_at,omitzero"`
	Paused          bool          `json:"paused"`
	PaymentWindow   duration.Text `json:"payment_window"`
	PaymentGrace    duration.Text `json:"payment_grace"`
	PerBuyerLimit   int64         `json:"per_buyer_limit"`
	MaxLapsedOrders int64         `json:"max_lapsed_orders"`
	Limits          []Limit       `json:"limits,omitzero"`
	Drill           bool          `json:"drill"`
	Items           []Item        `json:"items"`
	State           sale.State    `json:"state,omitzero"`
	ServerTime      time.Time     `json:"server_time,omitzero"`
}

// Item is an item with its counters.
type Item struct {
	SKU       string `json:"sku"`
	Name      string `json:"name"`
	Price     int64  `json:"price"`
	Stock     int64  `json:"stock"`
	Available int64  `json:"available"`
	Held      int64  `json:"held"`
	Sold      int64  `json:"sold"`
}

// Limit is a rate limit, in a request or an answer.
type Limit struct {
	Level     sale.Level    `json:"level"`
	Algorithm string        `json:"algorithm"`
	Limit     int64         `json:"limit"`
	Window    duration.Text `json:"window"`
	Burst     int64         `json:"burst,omitzero"`
	Route     sale.Route    `json:"route,omitzero"`
	Shadow    bool          `json:"shadow,omitzero"`
}

// SaleOf is s without what depends on the moment.
func SaleOf(s *sale.Sale) *Sale {
	out := &Sale{
		ID: s.ID, Currency: s.Currency, Name: s.Name, Drill: s.Drill,
		StartsAt: s.StartsAt, EndsAt: s.EndsAt, Paused: s.Paused,
		PaymentWindow: duration.Text(s.PaymentWindow), PaymentGrace: duration.Text(s.PaymentGrace),
		PerBuyerLimit: s.PerBuyerLimit, MaxLapsedOrders: s.MaxLapsedOrders,
	}
	out.Limits = Each(s.Limits, func(l sale.Limit) Limit {
		return Limit{l.Level, l.Algorithm, l.Limit, duration.Text(l.Window), l.Burst, l.Route, l.Shadow}
	})
	out.Items = Each(s.Items, func(i sale.Item) Item {
		return Item{i.SKU, i.Name, i.Price, i.Stock, i.Available(), i.Held, i.Sold}
	})
	return out
}

// SaleAt is s at now.
func SaleAt(s *sale.Sale, now time.Time) *Sale {
	out := SaleOf(s)
	out.State, out.ServerTime = s.State(now), now
	return out
}

// Order is an order.
type Order struct {
	ID        string         `json:"id"`
	Sale      string         `json:"sale"`
	SKU       string         `json:"sku"`
	Quantity  int64          `json:"quantity"`
	Buyer     string         `json:"buyer"`
	Amount    int64          `json:"amount"`
	Currency  string         `json:"currency"`
	Status    sale.Status    `json:"status"`
	CreatedAt time.Time      `json:"created_at"`
	ExpiresAt time.Time      `json:"expires_at"`
	PaymentID string         `json:"payment_id,omitzero"`
	PaidAt    time.Time      `json:"paid_at,omitzero"`
	Metadata  jsontext.Value `json:"metadata,omitzero"`
}

// OrderOf converts an order.
func OrderOf(o *sale.Order) *Order {
	out := &Order{
		ID: o.ID.String(), Sale: o.ID.Sale, SKU: o.SKU, Quantity: o.Quantity, Buyer: o.Buyer,
		Amount: o.Amount, Currency: o.Currency, Status: o.Status,
		CreatedAt: o.CreatedAt, ExpiresAt: o.ExpiresAt, PaymentID: o.PaymentID, Metadata: o.Metadata,
	}
	if o.Status == sale.Paid {
		out.PaidAt = o.EndedAt
	}
	return out
}

// Refund is a payment that paid no order.
type Refund struct {
	PaymentID  string      `json:"payment_id"`
	OrderID    string      `json:"order_id"`
	Amount     int64       `json:"amount"`
	Currency   string      `json:"currency"`
	Reason     sale.Reason `json:"reason"`
	ReceivedAt time.Time   `json:"received_at"`
}

// RefundOf converts a payment.
func RefundOf(p sale.Payment) *Refund {
	return &Refund{p.ID, p.OrderID, p.Amount, p.Currency, p.Reason, p.ReceivedAt}
}

// Event is a CloudEvent.
type Event = events.Event[EventData]

// EventData is an order and the sale's version, or a refund.
type EventData struct {
	Order   *Order  `json:"order,omitzero"`
	Version int64   `json:"version,omitzero"`
	Refund  *Refund `json:"refund,omitzero"`
	Drill   bool    `json:"drill,omitzero"`
}

// OrderEvent tells of an order's end.
func OrderEvent(kind sale.EventType, o *sale.Order, drill bool) Event {
	return Event{
		Type: string(kind), Subject: o.ID.String(), PaymentID: o.PaymentID, Time: o.EndedAt, Drill: drill,
		Data: EventData{Order: OrderOf(o), Version: o.Version, Drill: drill},
	}
}

// RefundEvent tells of a refund.
func RefundEvent(kind sale.EventType, p sale.Payment, drill bool) Event {
	return Event{
		Type: string(kind), Subject: p.OrderID, PaymentID: p.ID, Time: p.ReceivedAt, Drill: drill,
		Data: EventData{Refund: RefundOf(p), Drill: drill},
	}
}

// Each converts a list. The result is never nil, so it is never left out.
func Each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, each := range list {
		converted[i] = convert(each)
	}
	return converted
}
