package sale

import "time"

// Adjustment records a Restock or an Extend under its Idempotency-Key. Both add
// to a figure, so neither may run twice.
type Adjustment struct {
	Key      string
	SKU      string
	Quantity int64
	By       time.Duration
}

// adjust calls do, unless the adjustment's key has been used.
func (b *Book) adjust(adjustment Adjustment, do func() error) Outcome {
	if first, known := b.adjustments[adjustment.Key]; known && first == adjustment {
		return Outcome{Repeat: true}
	} else if known {
		return Outcome{Err: errKeyReused}
	}
	if err := do(); err != nil {
		return Outcome{Err: err}
	}
	b.adjustments[adjustment.Key] = adjustment
	b.Writes.Adjustments = append(b.Writes.Adjustments, adjustment)
	return Outcome{}
}

// Restock is the command that adds units or, if negative, takes free ones away.
type Restock struct {
	Key      string
	SKU      string
	Quantity int64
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
		case item.Available()+c.Quantity < 0:
			return Refuse(NotEnoughStock, "Only %d units are free to take away.", item.Available())
		}
		item.Stock += c.Quantity
		b.Writes.Terms = true
		return nil
	})
}

// Extend is the command that moves the deadline of every pending order. The
// ledger stores deadlines less the sale's Extension, so it rewrites no order.
type Extend struct {
	Key string
	By  time.Duration
}

func (c Extend) needs(n *Needs) { n.Adjustments = append(n.Adjustments, c.Key) }

func (c Extend) apply(b *Book) Outcome {
	if err := checkDuration("by", c.By, time.Second, maxPaymentWindow); err != nil {
		return Outcome{Err: err}
	}
	return b.adjust(Adjustment{Key: c.Key, By: c.By}, func() error {
		if b.Sale.Extension+c.By > maxExtension {
			return Invalid("by", "would extend this sale's orders by more than ten years in all")
		}
		b.Sale.Extension += c.By
		for _, order := range b.orders {
			if order.Status == Pending {
				order.ExpiresAt = order.ExpiresAt.Add(c.By)
			}
		}
		return nil
	})
}
