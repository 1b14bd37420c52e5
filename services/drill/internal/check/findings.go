package check

import "time"

// Finding is one sign of a broken promise.
type Finding struct {
	Kind Kind `json:"kind"`
	// Order or Buyer is whom it concerns, where that is known.
	Order string `json:"order,omitzero"`
	Buyer string `json:"buyer,omitzero"`
	// At is when it happened or, for a lost order, when that was promised.
	At time.Duration `json:"-"`
	// Units is how many more were oversold or stranded than before.
	Units int64 `json:"units,omitzero"`
}

// Kind is a way to break a promise.
type Kind string

// The kinds.
const (
	Oversold       Kind = "oversold"
	OverCap        Kind = "over_cap"
	WrongCounters  Kind = "wrong_counters"
	OrderLost      Kind = "order_lost"
	OrderAltered   Kind = "order_altered"
	OrderUnasked   Kind = "order_unasked"
	Stranded       Kind = "stranded"
	WronglyRefused Kind = "wrongly_refused"
	KeyUsedTwice   Kind = "two_orders_for_a_key"
	WinnerRefused  Kind = "winner_refused"
	EndedTwice     Kind = "ended_twice"
	EndedUnasked   Kind = "ended_unasked"
	ExpiredEarly   Kind = "expired_early"
	ExpiredLate    Kind = "expired_late"
	PaymentLost    Kind = "payment_lost"
	WrongRefund    Kind = "wrong_refund"
	NotShipped     Kind = "not_shipped"
	WronglyShipped Kind = "wrongly_shipped"
	ShippedTwice   Kind = "shipped_twice"
	NotMarked      Kind = "shipment_not_marked"
)

var kinds = map[Kind]struct{ promise, meaning string }{
	Oversold:       {"P1", "more units were held or sold than were in stock"},
	OverCap:        {"P1", "a buyer held two orders at once, with a cap of one"},
	WrongCounters:  {"P1", "stock, available, held and sold do not match the orders"},
	OrderLost:      {"P2", "a buyer was told of an order that is not stored"},
	OrderAltered:   {"P2", "an order is stored with another buyer, amount or deadline than was asked for"},
	OrderUnasked:   {"P2", "an order is stored for a purchase that was refused, or never made"},
	Stranded:       {"P3", "a buyer was turned away while a unit had been free for over a second"},
	WronglyRefused: {"P3", "a buyer with no order was refused for having one"},
	KeyUsedTwice:   {"P4", "one purchase made two orders"},
	WinnerRefused:  {"P4", "a winner was told \"sold out\", or refused a repeat of the winning key"},
	EndedTwice:     {"P5", "an order changed after it had ended"},
	EndedUnasked:   {"P5", "an order is paid or cancelled, and nobody paid or cancelled it"},
	ExpiredEarly:   {"P5", "an order expired before its deadline and grace"},
	ExpiredLate:    {"P5", "an order was still pending 5 s after its deadline and grace"},
	PaymentLost:    {"P5", "an accepted payment neither paid its order nor is a refund due, as its answer said"},
	WrongRefund:    {"P5", "a refund is due of a payment that paid its order, or was never made"},
	NotShipped:     {"P6", "a paid order has no shipment"},
	WronglyShipped: {"P6", "an order that is not paid has a shipment"},
	ShippedTwice:   {"P6", "an order has two shipments"},
	NotMarked:      {"P6", "a shipment is not marked as a drill's"},
}

// Promise is the one that it breaks, such as "P1".
func (k Kind) Promise() string { return kinds[k].promise }

// Meaning says it in words.
func (k Kind) Meaning() string { return kinds[k].meaning }
