package sale

import (
	"maps"
	"slices"
	"time"
)

// Adjustment records a Restock or an Extend under its Idempotency-Key. Both add
// to a figure, so neither may run twice.
type Adjustment struct {
	Key      string
	SKU      string
	Quantity int64
	By       time.Duration
}

// adjust makes a change unless its key has been used.
func (b *Book) adjust(adjustment Adjustment, change func() error) Outcome {
	if first, known := b.adjustments[adjustment.Key]; known && first == adjustment {
		return Outcome{}
	} else if known {
		return Outcome{Err: errKeyMeansAnother}
	}
	if err := change(); err != nil {
		return Outcome{Err: err}
	}
	b.adjustments[adjustment.Key] = adjustment
	b.Changes.Adjustments = append(b.Changes.Adjustments, adjustment)
	return Outcome{}
}

// Restock is the command that adds units or, if negative, takes free ones away.
type Restock struct {
	Key      string `json:"-"`
	SKU      string `json:"sku"`
	Quantity int64  `json:"quantity"`
}

func (c Restock) needs(n *Needs) { n.Adjustments = append(n.Adjustments, c.Key) }

func (c Restock) apply(b *Book) Outcome {
	if c.Quantity == 0 || c.Quantity < -maxStock || c.Quantity > maxStock {
		return Outcome{Err: Invalid("quantity", "must be a number other than 0, from %d to %d", -maxStock, maxStock)}
	}
	sku, err := b.Sale.SKUOrOnly(c.SKU)
	if err != nil {
		return Outcome{Err: err}
	}
	return b.adjust(Adjustment{Key: c.Key, SKU: sku, Quantity: c.Quantity}, func() error {
		item, err := b.Sale.Item(sku)
		switch {
		case err != nil:
			return err
		case item.Stock+c.Quantity > maxStock:
			return Invalid("quantity", "would take the stock past %d", maxStock)
		case item.Available+c.Quantity < 0:
			return Refuse(NotEnoughStock, "Only %d units are free to take away.", item.Available)
		}
		item.Stock += c.Quantity
		item.Available += c.Quantity
		b.record("sale.restock", Restock{SKU: sku, Quantity: c.Quantity})
		return nil
	})
}

// maxExtension keeps the sum of a sale's extensions far from overflow.
const maxExtension = 10 * 365 * 24 * time.Hour

// Extend is the command that moves the deadline of every pending order. The
// ledger stores deadlines less the sale's Extension, so it rewrites no order.
type Extend struct {
	Key string   `json:"-"`
	By  Duration `json:"by"`
}

func (c Extend) needs(n *Needs) { n.Adjustments = append(n.Adjustments, c.Key) }

func (c Extend) apply(b *Book) Outcome {
	if err := checkRange("by", c.By, Duration(time.Second), maxPaymentWindow); err != nil {
		return Outcome{Err: err}
	}
	by := time.Duration(c.By)
	return b.adjust(Adjustment{Key: c.Key, By: by}, func() error {
		if b.Sale.Extension+by > maxExtension {
			return Invalid("by", "would extend this sale's orders by more than ten years in all")
		}
		b.Sale.Extension += by
		b.record("sale.extend", c)
		for _, order := range slices.AppendSeq(slices.Clone(b.Changes.Placed), maps.Values(b.orders)) {
			if order.Status == Pending {
				order.ExpiresAt = order.ExpiresAt.Add(by)
			}
		}
		return nil
	})
}
