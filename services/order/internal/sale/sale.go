// Package sale is the rules of a flash sale. It does no I/O, reads no clock, and
// knows neither the API's JSON nor MySQL's columns. The ledger opens a Book under
// the sale's row lock, applies commands to it, and stores what they wrote.
package sale

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// Sale is a sale's terms and stock at one version.
type Sale struct {
	// ID is the operator's choice. Number is ours, and no other sale ever gets it.
	ID       string
	Number   int64
	Currency string
	Drill    bool
	Terms
	Items []Item

	// Version rises with every transaction that changes the sale.
	Version int64
	// LastSeq and LastNonce are those of its newest order.
	LastSeq   int64
	LastNonce Nonce
	// Extension is the sum of all Extend commands.
	Extension time.Duration
}

// Terms are the parts of a sale that an Edit can change.
type Terms struct {
	Name            string
	StartsAt        time.Time
	EndsAt          time.Time // zero means never
	Paused          bool
	PaymentWindow   time.Duration
	PaymentGrace    time.Duration
	PerBuyerLimit   int64
	MaxLapsedOrders int64
	Limits          []Limit
}

// Item is one thing on sale.
type Item struct {
	SKU   string
	Name  string
	Price int64
	Stock int64
	Held  int64 // by pending orders
	Sold  int64
}

// Available is the units that can be bought now (P1).
func (i *Item) Available() int64 { return i.Stock - i.Held - i.Sold }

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
func (s *Sale) State(now time.Time) State {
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

// UniqueName names what is cached of the sale. The number sets it apart from an
// earlier sale of its id, and the id from a sale of a database that was replaced.
func (s *Sale) UniqueName() string { return s.ID + "." + strconv.FormatInt(s.Number, 10) }

// LastOrder is the id of the newest order.
func (s *Sale) LastOrder() OrderID { return OrderID{Sale: s.ID, Seq: s.LastSeq, Nonce: s.LastNonce} }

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
