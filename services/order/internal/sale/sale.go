// Package sale is the rules of a flash sale. It does no I/O and reads no clock:
// the ledger loads a Book under the sale's row lock, applies commands to it, and
// stores what changed.
package sale

import (
	"cmp"
	"regexp"
	"slices"
	"time"
)

var validID = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)

// Sale is a sale's terms and stock at one version.
type Sale struct {
	ID       string `json:"id"`
	Currency string `json:"currency"`
	Terms
	Drill bool   `json:"drill"`
	Items []Item `json:"items"`

	// Version rises with every transaction that changes the sale.
	Version int64 `json:"-"`
	// LastSeq and LastNonce are those of its newest order.
	LastSeq   int64 `json:"-"`
	LastNonce Nonce `json:"-"`
	// Extension is the sum of all Extend commands.
	Extension time.Duration `json:"-"`
}

// LastOrder is the id of the newest order.
func (s *Sale) LastOrder() OrderID { return OrderID{Sale: s.ID, Seq: s.LastSeq, Nonce: s.LastNonce} }

// Terms are the parts of a sale that an operator can edit.
type Terms struct {
	Name string `json:"name"`
	Schedule
	PaymentWindow   Duration `json:"payment_window"`
	PaymentGrace    Duration `json:"payment_grace"`
	PerBuyerLimit   int64    `json:"per_buyer_limit"`
	MaxLapsedOrders int64    `json:"max_lapsed_orders"`
	Limits          []Limit  `json:"limits,omitzero"`
}

// Schedule says when a sale takes purchases. A zero EndsAt means never.
type Schedule struct {
	StartsAt time.Time `json:"starts_at"`
	EndsAt   time.Time `json:"ends_at,omitzero"`
	Paused   bool      `json:"paused"`
}

// Item is one thing on sale. Stock is always Available + Held + Sold (P1).
type Item struct {
	SKU       string `json:"sku"`
	Name      string `json:"name"`
	Price     int64  `json:"price"`
	Stock     int64  `json:"stock"`
	Available int64  `json:"available"`
	Held      int64  `json:"held"`
	Sold      int64  `json:"sold"`
}

// Matches reports whether order could have been placed for this item.
func (i *Item) Matches(order *Order) bool {
	return order.SKU == i.SKU && order.Quantity >= 1 && order.Quantity <= maxPerBuyer && order.Amount == order.Quantity*i.Price
}

// State is where a sale stands in its schedule.
type State string

// The states, in order of precedence.
const (
	StateEnded     State = "ended"
	StatePaused    State = "paused"
	StateScheduled State = "scheduled"
	StateOpen      State = "open"
)

// State is the state at now.
func (s Schedule) State(now time.Time) State {
	switch {
	case !s.EndsAt.IsZero() && !now.Before(s.EndsAt):
		return StateEnded
	case s.Paused:
		return StatePaused
	case now.Before(s.StartsAt):
		return StateScheduled
	default:
		return StateOpen
	}
}

// Item returns the item with this SKU, or an item_not_found refusal.
func (s *Sale) Item(sku string) (*Item, error) {
	at := slices.IndexFunc(s.Items, func(item Item) bool { return item.SKU == sku })
	if at < 0 {
		return nil, Refuse(ItemNotFound, "This sale has no item with the sku %q.", sku)
	}
	return &s.Items[at], nil
}

// SKUOrOnly is sku or, if a request left that out, the SKU of the only item.
func (s *Sale) SKUOrOnly(sku string) (string, error) {
	if sku == "" && len(s.Items) > 1 {
		return "", Invalid("sku", "is required, because this sale has several items")
	}
	return cmp.Or(sku, s.Items[0].SKU), nil
}
