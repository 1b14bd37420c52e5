package sale

import "time"

// Buy is the command that places an order.
type Buy struct {
	Buyer    string
	Key      string // the Idempotency-Key, or ""
	SKU      string
	Quantity int64
	Metadata []byte
	Nonce    Nonce
}

func (c Buy) needs(n *Needs) { n.Buyers = append(n.Buyers, c.Buyer) }

func (c Buy) apply(b *Book) Outcome {
	item, err := b.Sale.Item(c.SKU)
	if err != nil {
		return Outcome{Err: err}
	}
	theirs := b.byBuyer[c.Buyer]
	for _, order := range theirs {
		if c.Key == "" || order.Key != c.Key {
			continue
		}
		if order.SKU != c.SKU || order.Quantity != c.Quantity {
			return Outcome{Err: errKeyReused}
		}
		return Outcome{Order: order, Repeat: true}
	}
	if refusal := b.Sale.Refusal(item, c.Quantity, theirs, b.Now); refusal != nil {
		return Outcome{Err: refusal}
	}
	return Outcome{Order: b.place(item, c)}
}

// These are built once, because most of a crowd gets one of them.
var (
	errEnded         = Refuse(Ended, "This sale has ended.")
	errPaused        = Refuse(Paused, "This sale is paused.")
	errNotStarted    = Refuse(NotStarted, "This sale has not started.")
	errSoldOut       = Refuse(SoldOut, "This item is sold out.")
	errSoldOutForNow = &Refusal{
		Code: SoldOut, MayReturn: true, Detail: "This item is sold out, but unpaid units may come back.",
	}
)

// Refusal is why a buyer who has these orders cannot buy item at now, or nil.
// The ledger and the snapshots in memory both ask it.
func (s *Sale) Refusal(item *Item, quantity int64, orders []*Order, now time.Time) *Refusal {
	var units, lapsed int64
	for _, order := range orders {
		if order.HasUnits() {
			units += order.Quantity
		} else {
			lapsed++
		}
	}
	switch state, available := s.State(now), item.Available(); {
	case quantity > s.PerBuyerLimit-units:
		refusal := Refuse(LimitReached,
			"The limit is %d for each buyer; you have %d and asked for %d.", s.PerBuyerLimit, units, quantity)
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
	case available <= 0 && item.Held > 0:
		return errSoldOutForNow
	case available <= 0:
		return errSoldOut
	case available < quantity:
		return Refuse(NotEnoughStock, "You asked for %d, and only %d can be bought now.", quantity, available)
	}
	return nil
}
