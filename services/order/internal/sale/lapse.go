package sale

import "time"

// Cancel is the command that gives a pending order's units back.
type Cancel struct {
	Order OrderID
	// Buyer must be the order's, unless Staff is set.
	Buyer string
	Staff bool
}

func (c Cancel) needs(n *Needs) { n.Seqs = append(n.Seqs, c.Order.Seq) }

func (c Cancel) apply(b *Book) Outcome {
	order := b.order(c.Order)
	switch {
	case order == nil || !c.Staff && order.Buyer != c.Buyer:
		return Outcome{Err: ErrOrderNotFound}
	case order.Status == Pending:
		if err := b.end(order, Cancelled); err != nil {
			return Outcome{Err: err}
		}
		if c.Staff {
			b.record("order.cancel", order)
		}
	case order.Status != Cancelled:
		return Outcome{Err: Refuse(OrderNotPending, "This order is %s.", order.Status)}
	}
	return Outcome{Order: order}
}

// Expire is the command that expires those of some orders that are due. It is
// only a hint, and harmless early, late or twice.
type Expire struct{ Seqs []int64 }

// Expiry is what an Expire did.
type Expiry struct {
	// Lateness has an entry for each order that expired.
	Lateness []time.Duration
	// NotYet is when each order that stays pending is due, by sequence.
	NotYet map[int64]time.Time
	// Damaged is why an order that is due could not be expired, by sequence.
	Damaged map[int64]error
}

func (c Expire) needs(n *Needs) { n.Seqs, n.Resumed = append(n.Seqs, c.Seqs...), true }

func (c Expire) apply(b *Book) Outcome {
	expiry := &Expiry{NotYet: map[int64]time.Time{}, Damaged: map[int64]error{}}
	for _, seq := range c.Seqs {
		order := b.orders[seq]
		if order == nil || order.Status != Pending {
			continue
		}
		if due := order.DueAt(b.resumed); !b.Now.After(due) {
			expiry.NotYet[seq] = due
		} else if err := b.end(order, Expired); err != nil {
			expiry.Damaged[seq] = err
		} else {
			expiry.Lateness = append(expiry.Lateness, b.Now.Sub(due))
		}
	}
	return Outcome{Expiry: expiry}
}
