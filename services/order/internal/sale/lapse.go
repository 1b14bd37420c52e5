package sale

import "time"

// Cancel is the command that gives a pending order's units back.
type Cancel struct {
	Order OrderID
	By    Actor
	// Buyer must be the order's, unless staff cancel it.
	Buyer string
}

func (c Cancel) needs(n *Needs) { n.Seqs = append(n.Seqs, c.Order.Seq) }

func (c Cancel) apply(b *Book) Outcome {
	order := b.order(c.Order)
	switch {
	case order == nil || c.By != ByStaff && order.Buyer != c.Buyer:
		return Outcome{Err: ErrOrderNotFound}
	case order.Status == Cancelled:
		return Outcome{Order: order, Repeat: true}
	case order.Status != Pending:
		return Outcome{Err: Refuse(OrderNotPending, "This order is %s.", order.Status)}
	}
	return Outcome{Order: order, Err: b.end(order, Cancelled, c.By)}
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

func (c Expire) needs(n *Needs) {
	n.Seqs = append(n.Seqs, c.Seqs...)
	n.Resumed = true
}

func (c Expire) apply(b *Book) Outcome {
	expiry := &Expiry{NotYet: map[int64]time.Time{}, Damaged: map[int64]error{}}
	for _, seq := range c.Seqs {
		order := b.orders[seq]
		if order == nil || order.Status != Pending {
			continue
		}
		if due := order.DueAt(b.resumed); !b.Now.After(due) {
			expiry.NotYet[seq] = due
		} else if err := b.end(order, Expired, ByTimer); err != nil {
			expiry.Damaged[seq] = err
		} else {
			expiry.Lateness = append(expiry.Lateness, b.Now.Sub(due))
		}
	}
	return Outcome{Expiry: expiry}
}
