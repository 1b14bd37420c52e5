package sale

import (
	"fmt"
	"time"
)

// Command is one step in a sale's life: Buy, Pay, Cancel, Expire, Restock, Extend or Edit.
type Command interface {
	// needs names the records that apply will look for.
	needs(*Needs)
	// apply alters the book only if it succeeds.
	apply(*Book) Outcome
}

// Outcome is the answer to a command.
type Outcome struct {
	Err error
	// Repeat means that the command had taken effect before, and did nothing now.
	Repeat bool
	// Order answers Buy and Cancel, as the whole batch leaves it.
	Order *Order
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

// Writes are what the ledger must store.
type Writes struct {
	Placed      []*Order
	Ended       []*Order
	Payments    []Payment
	Adjustments []Adjustment
	Events      []Event
	// Terms means that more than the sale's counters has changed.
	Terms bool
}

// Any reports whether there is anything to store.
func (w *Writes) Any() bool {
	return w.Terms || len(w.Placed)+len(w.Ended)+len(w.Payments)+len(w.Adjustments) > 0
}

// Book is a sale and some of its records, at one instant.
type Book struct {
	// Sale is nil if there is no such sale. A payment is recorded even then.
	Sale   *Sale
	Now    time.Time
	Writes Writes

	resumed     time.Time
	orders      map[int64]*Order
	byBuyer     map[string][]*Order
	payments    map[string]Payment
	adjustments map[string]Adjustment
}

// Open starts a Book. It takes s and the records' orders as its own, and alters them.
func Open(s *Sale, now time.Time, records Records) *Book {
	b := &Book{
		Sale: s, Now: now, resumed: records.Resumed,
		orders: map[int64]*Order{}, byBuyer: map[string][]*Order{},
		payments: map[string]Payment{}, adjustments: map[string]Adjustment{},
	}
	for _, order := range records.Orders {
		if b.orders[order.ID.Seq] == nil { // it may be needed both by buyer and by sequence
			b.index(order)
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
	if b.Sale != nil && b.Writes.Any() {
		b.Sale.Version++
	}
	return outcomes
}

func (b *Book) index(order *Order) {
	b.orders[order.ID.Seq] = order
	b.byBuyer[order.Buyer] = append(b.byBuyer[order.Buyer], order)
}

// order finds an order by all of its id.
func (b *Book) order(id OrderID) *Order {
	if order := b.orders[id.Seq]; order != nil && order.ID == id {
		return order
	}
	return nil
}

// place is the one way in. The order gets its own copy of the price and the terms,
// so that no later edit can reach it.
func (b *Book) place(item *Item, buy Buy) *Order {
	s := b.Sale
	s.LastSeq++
	s.LastNonce = buy.Nonce
	order := &Order{
		ID: s.LastOrder(), Status: Pending,
		Buyer: buy.Buyer, Key: buy.Key, Metadata: buy.Metadata,
		SKU: item.SKU, Quantity: buy.Quantity,
		UnitPrice: item.Price, Amount: item.Price * buy.Quantity, Currency: s.Currency,
		CreatedAt: b.Now, ExpiresAt: b.Now.Add(s.PaymentWindow),
		Grace: s.PaymentGrace, Cap: s.PerBuyerLimit,
	}
	item.Held += order.Quantity
	if order.Amount == 0 {
		b.release(item, order, Paid, ByBuyer)
	}
	b.index(order)
	b.Writes.Placed = append(b.Writes.Placed, order)
	return order
}

// end is the one way out of Pending for an order that is stored.
func (b *Book) end(order *Order, status Status, by Actor) error {
	item, err := b.Sale.Item(order.SKU)
	if err != nil || !order.AddsUp() || order.Quantity > item.Held {
		return fmt.Errorf("order %s is damaged: its item, quantity or amount is wrong", order.ID)
	}
	b.release(item, order, status, by)
	b.Writes.Ended = append(b.Writes.Ended, order)
	return nil
}

// release is the one place where held units move: to sold, or back on sale.
func (b *Book) release(item *Item, order *Order, status Status, by Actor) {
	item.Held -= order.Quantity
	if status == Paid {
		item.Sold += order.Quantity
	}
	order.Status, order.EndedBy = status, by
	order.EndedAt, order.Version = b.Now, b.Sale.Version+1
	b.Writes.Events = append(b.Writes.Events, order.Events()...)
}
