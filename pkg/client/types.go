package client

import (
	"encoding/json"
	"time"

	"github.com/seckill-go/seckill/internal/timetext"
)

// Duration is a time.Duration that is written as text, such as "1h30m".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return timetext.Duration(d).MarshalText() }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	return (*timetext.Duration)(d).UnmarshalText(text)
}

// Sale is a sale as it is read back. Money is in minor units, here and everywhere.
type Sale struct {
	ID              string    `json:"id"`
	Name            string    `json:"name"`
	Currency        string    `json:"currency"`
	StartsAt        time.Time `json:"starts_at"`
	EndsAt          time.Time `json:"ends_at,omitzero"`
	Paused          bool      `json:"paused"`
	Drill           bool      `json:"drill"`
	PaymentWindow   Duration  `json:"payment_window"`
	PaymentGrace    Duration  `json:"payment_grace"`
	PerBuyerLimit   int       `json:"per_buyer_limit"`
	MaxLapsedOrders int       `json:"max_lapsed_orders"`
	Items           []Item    `json:"items"`
	// Limits is nil on the public API.
	Limits []Limit `json:"limits,omitzero"`
	// State is "ended", "paused", "scheduled" or "open".
	State      string    `json:"state"`
	ServerTime time.Time `json:"server_time"`
}

// NewItem is an item of a NewSale.
type NewItem struct {
	SKU   string `json:"sku"`
	Name  string `json:"name,omitzero"`
	Price int64  `json:"price"`
	Stock int64  `json:"stock"`
}

// Item is an item with its counters.
type Item struct {
	NewItem
	Available int64 `json:"available"`
	Held      int64 `json:"held"`
	Sold      int64 `json:"sold"`
}

// Limit is one of a sale's rate limits.
type Limit struct {
	Level     string   `json:"level"`
	Algorithm string   `json:"algorithm"`
	Limit     int64    `json:"limit"`
	Window    Duration `json:"window"`
	Burst     int64    `json:"burst,omitzero"`
	Route     string   `json:"route,omitzero"`
	Shadow    bool     `json:"shadow,omitzero"`
}

// NewSale is a sale to create.
type NewSale struct {
	ID       string    `json:"id"`
	Currency string    `json:"currency"`
	Drill    bool      `json:"drill,omitzero"`
	Items    []NewItem `json:"items"`
	Terms
}

// Terms are what can be edited. A nil or zero field is left out, and so keeps its
// value or gets the default. An empty Limits that is not nil means no limits.
type Terms struct {
	Name            string    `json:"name,omitzero"`
	StartsAt        time.Time `json:"starts_at,omitzero"`
	EndsAt          *End      `json:"ends_at,omitzero"`
	Paused          *bool     `json:"paused,omitzero"`
	PaymentWindow   Duration  `json:"payment_window,omitzero"`
	PaymentGrace    *Duration `json:"payment_grace,omitzero"`
	PerBuyerLimit   int       `json:"per_buyer_limit,omitzero"`
	MaxLapsedOrders int       `json:"max_lapsed_orders,omitzero"`
	Limits          []Limit   `json:"limits,omitzero"`
}

// End is when a sale ends. The zero End is never.
type End struct{ At time.Time }

// MarshalJSON implements json.Marshaler.
func (e End) MarshalJSON() ([]byte, error) {
	if e.At.IsZero() {
		return []byte("null"), nil
	}
	return e.At.MarshalJSON()
}

// Purchase is a request to buy. Its zero value is one unit of a sale's only item.
type Purchase struct {
	SKU      string            `json:"sku,omitzero"`
	Quantity int               `json:"quantity,omitzero"`
	Metadata map[string]string `json:"metadata,omitzero"`
	// Key is the Idempotency-Key. If it is empty, Buy makes one.
	Key string `json:"-"`
}

// Order is an order. Its Status is "pending", "paid", "cancelled" or "expired".
type Order struct {
	ID        string            `json:"id"`
	Sale      string            `json:"sale"`
	SKU       string            `json:"sku"`
	Quantity  int               `json:"quantity"`
	Buyer     string            `json:"buyer"`
	Amount    int64             `json:"amount"`
	Currency  string            `json:"currency"`
	Status    string            `json:"status"`
	CreatedAt time.Time         `json:"created_at"`
	ExpiresAt time.Time         `json:"expires_at"`
	PaymentID string            `json:"payment_id,omitzero"`
	PaidAt    time.Time         `json:"paid_at,omitzero"`
	Metadata  map[string]string `json:"metadata,omitzero"`
}

// Payment is money that was taken for an order.
type Payment struct {
	PaymentID string `json:"payment_id"`
	OrderID   string `json:"order_id"`
	Amount    int64  `json:"amount"`
	Currency  string `json:"currency"`
}

// PaymentResult is "paid", or "refund_due" with a Reason.
type PaymentResult struct {
	Result string `json:"result"`
	Reason string `json:"reason,omitzero"`
}

// Refund is a payment that paid no order.
type Refund struct {
	Payment
	Reason     string    `json:"reason"`
	ReceivedAt time.Time `json:"received_at"`
}

// Audit is a sale checked against its rows.
type Audit struct {
	OK       bool      `json:"ok"`
	Problems []Problem `json:"problems"`
}

// Problem is one finding of an Audit.
type Problem struct {
	Kind    string `json:"kind"`
	Detail  string `json:"detail"`
	OrderID string `json:"order_id,omitzero"`
}

// Change is something that an operator did, such as "sale.restock".
type Change struct {
	ID      int64           `json:"id"`
	At      time.Time       `json:"at"`
	Action  string          `json:"action"`
	Sale    string          `json:"sale,omitzero"`
	Content json.RawMessage `json:"content"`
}

// page is any list.
type page struct {
	Sales      []Sale     `json:"sales"`
	Orders     []Order    `json:"orders"`
	Refunds    []Refund   `json:"refunds"`
	Changes    []Change   `json:"changes"`
	Shipments  []Shipment `json:"shipments"`
	NextCursor string     `json:"next_cursor"`
}
