package sale

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const maxMetadata = 16

// Purchase is the body of a request to buy.
type Purchase struct {
	SKU      Optional[string]            `json:"sku"`
	Quantity Optional[int64]             `json:"quantity"`
	Metadata map[string]Optional[string] `json:"metadata"`
}

// Buy is the command that places an order.
type Buy struct {
	Buyer    string
	Key      string // "" if there is none
	SKU      string
	Quantity int64
	Metadata jsontext.Value
	Nonce    Nonce
}

// Command checks the purchase and fills in its quantity.
func (p Purchase) Command(buyer, key string, nonce Nonce) (buy Buy, err error) {
	buy = Buy{Buyer: buyer, Key: key, SKU: p.SKU.Value, Quantity: p.Quantity.Or(1), Nonce: nonce}
	switch {
	case p.SKU.Given && buy.SKU == "":
		return buy, Invalid("sku", "must not be empty")
	case buy.Quantity < 1:
		return buy, Invalid("quantity", "must be at least 1")
	case len(p.Metadata) > maxMetadata:
		return buy, Invalid("metadata", "must have at most %d strings", maxMetadata)
	case len(p.Metadata) > 0:
		metadata := map[string]string{}
		for name, text := range p.Metadata {
			metadata[name] = text.Value
		}
		buy.Metadata, err = json.Marshal(metadata, json.Deterministic(true))
	}
	return buy, err
}

// These are built once, because most of a crowd gets one of them.
var (
	errEnded           = Refuse(Ended, "This sale has ended.")
	errPaused          = Refuse(Paused, "This sale is paused.")
	errNotStarted      = Refuse(NotStarted, "This sale has not started.")
	errSoldOut         = &Refusal{Code: SoldOut, Detail: "This item is sold out.", MayReturn: new(false)}
	errSoldOutForNow   = &Refusal{Code: SoldOut, Detail: "This item is sold out, but unpaid units may come back.", MayReturn: new(true)}
	errKeyMeansAnother = Refuse(IdempotencyKeyReused, "This Idempotency-Key was used for a different request.")
)

// Refusal is the 409 that a purchase of item gets at now from a buyer who has
// these orders, or nil. The ledger and the snapshots in memory both ask it.
func (s *Sale) Refusal(item *Item, quantity int64, orders []*Order, now time.Time) *Refusal {
	var units, lapsed int64
	for _, order := range orders {
		if order.Status == Pending || order.Status == Paid {
			units += order.Quantity
		} else {
			lapsed++
		}
	}
	switch state := s.State(now); {
	case quantity > s.PerBuyerLimit-units:
		refusal := Refuse(LimitReached, "The limit is %d for each buyer; you have %d and asked for %d.", s.PerBuyerLimit, units, quantity)
		refusal.Orders = InSequence(orders)
		return refusal
	case lapsed >= s.MaxLapsedOrders:
		return Refuse(TooManyLapsed, "%d of your orders in this sale expired or were cancelled.", lapsed)
	case state == StateEnded:
		return errEnded
	case state == StatePaused:
		return errPaused
	case state == StateScheduled:
		return errNotStarted
	case item.Available == 0 && item.Held > 0:
		return errSoldOutForNow
	case item.Available == 0:
		return errSoldOut
	case item.Available < quantity:
		return Refuse(NotEnoughStock, "You asked for %d, and only %d can be bought now.", quantity, item.Available)
	}
	return nil
}

// InSequence copies orders, oldest first. The result is never nil.
func InSequence(orders []*Order) []Order {
	copies := make([]Order, len(orders))
	for i, order := range orders {
		copies[i] = *order
	}
	slices.SortFunc(copies, func(a, b Order) int { return cmp.Compare(a.ID.Seq, b.ID.Seq) })
	return copies
}

func (c Buy) needs(n *Needs) { n.Buyers = append(n.Buyers, c.Buyer) }

func (c Buy) apply(b *Book) Outcome {
	s, theirs := b.Sale, b.byBuyer[c.Buyer]
	item, err := s.Item(c.SKU)
	if err != nil {
		return Outcome{Err: err}
	}
	for _, order := range theirs {
		if c.Key == "" || order.Key != c.Key {
			continue
		}
		if order.SKU != c.SKU || order.Quantity != c.Quantity {
			return Outcome{Err: errKeyMeansAnother}
		}
		return Outcome{Order: order}
	}
	if refusal := s.Refusal(item, c.Quantity, theirs, b.Now); refusal != nil {
		return Outcome{Err: refusal}
	}

	s.LastSeq, s.LastNonce = s.LastSeq+1, c.Nonce
	order := &Order{
		ID:   s.LastOrder(),
		Sale: s.ID, SKU: c.SKU, Quantity: c.Quantity, Buyer: c.Buyer, Key: c.Key, Metadata: c.Metadata,
		Amount: item.Price * c.Quantity, Currency: s.Currency, Status: Pending,
		CreatedAt: b.Now, ExpiresAt: b.Now.Add(time.Duration(s.PaymentWindow)),
		Grace: time.Duration(s.PaymentGrace), Cap: s.PerBuyerLimit,
	}
	item.Available -= c.Quantity
	if order.Amount == 0 {
		b.stamp(order, Paid)
		item.Sold += c.Quantity
	} else {
		item.Held += c.Quantity
	}
	b.byBuyer[c.Buyer] = append(theirs, order)
	b.Changes.Placed = append(b.Changes.Placed, order)
	return Outcome{Order: order, Created: true}
}
