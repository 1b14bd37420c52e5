// Package history is what a drill saw from outside: each request of each buyer,
// and its answer. The crowd writes it and the checker reads it.
//
// Its times are durations since the drill began, on the drill's own clock, so
// no judgement depends on the service's clock agreeing with it.
package history

import (
	"fmt"
	"time"
)

// History is a drill's whole record.
type History struct {
	// Buyers has each buyer's attempts, in the order they were answered.
	Buyers [][]Attempt
	// Supplies are the changes that the drill made to the stock, the first stock included.
	Supplies []Supply
	// Settled is when the admin API showed no unit held, or 0 if it never did.
	Settled time.Duration
}

// Supply is a change to the stock, which took effect between Sent and Answered.
type Supply struct {
	Units          int64
	Sent, Answered time.Duration
}

// Attempt is one request and its answer. It is small, because there are millions.
type Attempt struct {
	// Order is the order that was asked about, or that a purchase was given.
	Order          string
	Sent, Answered time.Duration
	Action         Action
	// Number tells a buyer's purchases apart, or an order's payments. Repeats share it.
	Number  uint8
	Outcome Outcome
	// Status is what the answer said or implied about Order.
	Status Status
}

// Action is a kind of request.
type Action uint8

// The actions. Only BuyWithKey carries an Idempotency-Key.
const (
	BuyWithKey Action = iota
	BuyWithoutKey
	Pay
	Cancel
	ReadOrder
	ReadSale
	ListOrders
)

// Buys reports whether the action is a purchase.
func (a Action) Buys() bool { return a == BuyWithKey || a == BuyWithoutKey }

// Outcome is a kind of answer.
type Outcome uint8

// The outcomes.
const (
	Unknown    Outcome = iota // a 5xx or no answer: it may have taken effect
	Limited                   // a rate limit, the service's or a proxy's
	Created                   // 201
	OK                        // 200, other than a refund due
	RefundDue                 // a payment that paid no order
	NoUnits                   // a 409 about the sale, such as sold_out
	Refused                   // a 409 about the buyer's orders, such as limit_reached
	Unexpected                // what no such request should get
)

// Status is an order's.
type Status uint8

// The statuses.
const (
	Unsaid Status = iota
	Pending
	Paid
	Cancelled
	Expired
)

var statuses = map[string]Status{"pending": Pending, "paid": Paid, "cancelled": Cancelled, "expired": Expired}

// ParseStatus gives Unsaid for a word that it does not know.
func ParseStatus(word string) Status { return statuses[word] }

// Lapsed reports whether the order has given its unit back.
func (s Status) Lapsed() bool { return s == Cancelled || s == Expired }

// ClickField is the metadata in which a purchase sends its buyer's index and its
// Number, so that a stored order shows which request made it.
const ClickField = "click"

// ParseClick reads that metadata.
func ParseClick(click string) (buyer int, number uint8, ok bool) {
	_, err := fmt.Sscanf(click, "%d.%d", &buyer, &number)
	return buyer, number, err == nil && buyer >= 0
}

// PaymentID names one of an order's payments. No real payment can have that id.
func PaymentID(order string, number uint8) string { return fmt.Sprintf("%s/%d", order, number) }
