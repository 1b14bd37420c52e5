package sale

import (
	"fmt"
	"time"
)

// Command is one change to a sale: Buy, Pay, Cancel, Expire, Restock, Extend or Edit.
type Command interface {
	// needs names the records that apply will look for.
	needs(*Needs)
	// apply changes the book only if it succeeds.
	apply(*Book) Outcome
}

// Outcome is the answer to a command.
type Outcome struct {
	Err error
	// Order answers Buy and Cancel, as the whole batch leaves it. Created is false for a repeat.
	Order   *Order
	Created bool
	// Payment answers Pay.
	Payment *Payment
	// Expiry answers Expire.
	Expiry *Expiry
}

// Needs names the records that a batch must be decided on.
type Needs struct {
	Buyers      []string // every order of these buyers
	Seqs        []int64  // these orders
	Payments    []string // these payments, whatever their sale
	Adjustments []string // the adjustments with these keys
	Resumed     bool
}

// NeedsOf is what commands need.
func NeedsOf(commands []Command) (needs Needs) {
	for _, command := range commands {
		command.needs(&needs)
	}
	return needs
}

// Records are what the ledger found for some Needs.
type Records struct {
	Orders      []*Order
	Payments    []Payment
	Adjustments []Adjustment
	// Resumed is when service last resumed after an outage.
	Resumed time.Time
}

// Changes are what the ledger must store.
type Changes struct {
	Placed      []*Order
	Ended       []*Order
	Payments    []Payment
	Adjustments []Adjustment
	Terms       bool
	ByOperators []Change
}

// Any reports whether there is anything to store.
func (c Changes) Any() bool {
	return c.Terms || len(c.Placed)+len(c.Ended)+len(c.Payments)+len(c.Adjustments) > 0
}

// Book is a sale and some of its records, at one instant.
type Book struct {
	// Sale is nil if there is no such sale. A payment is recorded even then.
	Sale    *Sale
	Now     time.Time
	Changes Changes

	resumed     time.Time
	orders      map[int64]*Order
	byBuyer     map[string][]*Order
	payments    map[string]Payment
	adjustments map[string]Adjustment
}

// Open starts a Book. It takes s and the records' orders as its own, and changes them.
func Open(s *Sale, now time.Time, records Records) *Book {
	b := &Book{
		Sale: s, Now: now, resumed: records.Resumed,
		orders: map[int64]*Order{}, byBuyer: map[string][]*Order{},
		payments: map[string]Payment{}, adjustments: map[string]Adjustment{},
	}
	for _, order := range records.Orders {
		if b.orders[order.ID.Seq] == nil { // it may be needed both by buyer and by sequence
			b.orders[order.ID.Seq] = order
			b.byBuyer[order.Buyer] = append(b.byBuyer[order.Buyer], order)
		}
	}
	for _, payment := range records.Payments {
		b.payments[payment.ID] = payment
	}
	for _, adjustment := range records.Adjustments {
		b.adjustments[adjustment.Key] = adjustment
	}
	return b
}

const phases = 3

// phase orders a batch. Payments go first, so that they beat expiry. Purchases go
// before all that frees units or opens the sale: a purchase then succeeds only if
// the last committed state allowed it, so its retry is never refused from a
// snapshot of that state while the commit is stalled (P4).
func phase(command Command) int {
	switch command.(type) {
	case Pay:
		return 0
	case Buy:
		return 1
	default:
		return 2
	}
}

// Apply decides a batch, and returns an Outcome for each command.
func (b *Book) Apply(commands []Command) []Outcome {
	outcomes := make([]Outcome, len(commands))
	for current := range phases {
		for i, command := range commands {
			if phase(command) != current {
				continue
			}
			if _, isPayment := command.(Pay); b.Sale == nil && !isPayment {
				outcomes[i].Err = ErrSaleNotFound
			} else {
				outcomes[i] = command.apply(b)
			}
		}
	}
	if b.Sale != nil && b.Changes.Any() {
		b.Sale.Version++
	}
	return outcomes
}

// order finds an order by all of its id.
func (b *Book) order(id OrderID) *Order {
	if order := b.orders[id.Seq]; order != nil && order.ID == id {
		return order
	}
	return nil
}

// end is the one way out of Pending, and so the one place where held units move.
func (b *Book) end(order *Order, status Status) error {
	item, err := b.Sale.Item(order.SKU)
	if err != nil || !item.Matches(order) || order.Quantity > item.Held {
		return fmt.Errorf("order %s is damaged: it does not match its item", order.ID)
	}
	item.Held -= order.Quantity
	if status == Paid {
		item.Sold += order.Quantity
	} else {
		item.Available += order.Quantity
	}
	b.stamp(order, status)
	b.Changes.Ended = append(b.Changes.Ended, order)
	return nil
}

func (b *Book) stamp(order *Order, status Status) {
	order.Status, order.EndedAt, order.Version = status, b.Now, b.Sale.Version+1
	if status == Paid {
		order.PaidAt = b.Now
	}
}
