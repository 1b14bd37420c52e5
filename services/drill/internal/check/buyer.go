package check

import (
	"math"
	"slices"
	"time"

	"github.com/seckill-go/seckill/services/drill/internal/history"
)

// The limits that P3 and P5 promise.
const (
	onSaleWithin  = time.Second
	expiresWithin = 5 * time.Second
)

const never = time.Duration(math.MaxInt64)

// buyer is one buyer's story, as told and as stored.
type buyer struct {
	*checker
	index    int
	attempts []history.Attempt
	stored   []order
}

// life is when an order held its unit: perhaps from asked until goneBy, and
// surely from told until keptTill.
type life struct{ asked, told, keptTill, goneBy time.Duration }

func (b buyer) find(kind Kind, id string, at time.Duration) {
	finding := Finding{Kind: kind, Order: id, Buyer: b.Name(b.index), At: min(at, b.stock.end)}
	// This buyer's findings are the last, and several attempts may show the same.
	for _, earlier := range slices.Backward(b.findings) {
		if earlier.Buyer != finding.Buyer {
			break
		} else if earlier.Kind == kind && earlier.Order == id {
			return
		}
	}
	b.findings = append(b.findings, finding)
}

func (b buyer) check() {
	b.checkPurchases()
	lives := make([]life, len(b.stored))
	for i, o := range b.stored {
		l := b.lifeOf(o)
		for j, earlier := range lives[:i] {
			if max(l.told, earlier.told) < min(l.keptTill, earlier.keptTill) {
				b.find(OverCap, o.id, max(l.told, earlier.told))
			}
			if b.stored[j].number == o.number {
				b.find(KeyUsedTwice, o.id, l.told)
			}
		}
		if lives[i] = l; l.asked == never {
			b.find(OrderUnasked, o.id, l.told)
			continue
		}
		b.stock.hold(o.id, l)
		b.checkRefusals(o, l)
		b.checkEnding(o, l)
		b.checkPayments(o)
		b.checkShipment(o, l)
	}
}

func (b buyer) lifeOf(o order) life {
	l := life{asked: never, told: b.stock.end, keptTill: never, goneBy: never}
	cancelled, created := never, never
	for _, a := range b.attempts {
		if a.Action.Buys() && a.Number == o.number &&
			(a.Order == o.id || a.Outcome == history.Unknown || a.Outcome == history.Unexpected) {
			l.asked = min(l.asked, a.Sent)
		}
		if a.Order != o.id {
			continue
		}
		l.told = min(l.told, a.Answered)
		if a.Outcome == history.Created {
			created = min(created, a.Sent)
		}
		if a.Action == history.Cancel {
			cancelled = min(cancelled, a.Sent)
		}
		if a.Status.Lapsed() && o.status.Lapsed() {
			l.goneBy = min(l.goneBy, a.Answered)
		}
	}
	if created != never { // the tries before it made nothing
		l.asked = created
	}
	if o.status.Lapsed() && l.asked != never {
		l.keptTill = min(cancelled, l.asked+b.Window+b.Grace, l.goneBy)
		if l.asked < b.Settled {
			l.goneBy = min(l.goneBy, b.Settled)
		}
	}
	return l
}

// checkPurchases looks for each order that the buyer was told of (P2, P4).
func (b buyer) checkPurchases() {
	for i, a := range b.attempts {
		switch {
		case !a.Action.Buys():
		case a.Order != "":
			if !slices.ContainsFunc(b.stored, func(o order) bool { return o.id == a.Order }) {
				b.find(OrderLost, a.Order, a.Answered)
			}
			for _, earlier := range b.attempts[:i] {
				if earlier.Action.Buys() && earlier.Number == a.Number && earlier.Order != "" &&
					(earlier.Order != a.Order || earlier.Outcome == history.Created && a.Outcome == history.Created) {
					b.find(KeyUsedTwice, a.Order, a.Answered)
				}
			}
		case a.Outcome == history.Refused && len(b.stored) == 0:
			b.find(WronglyRefused, "", a.Answered)
		}
	}
}

// checkRefusals looks at what the buyer heard after hearing of the order (P4).
func (b buyer) checkRefusals(o order, l life) {
	for _, a := range b.attempts {
		if !a.Action.Buys() || a.Sent < l.told {
			continue
		}
		repeat := a.Number == o.number && (a.Outcome == history.NoUnits || a.Outcome == history.Refused)
		if repeat || a.Outcome == history.NoUnits && a.Answered < l.keptTill {
			b.find(WinnerRefused, o.id, a.Answered)
		}
	}
}

// checkEnding checks that the order ended once, for a reason, and on time (P5).
func (b buyer) checkEnding(o order, l life) {
	ended, cancelled := never, false
	for _, a := range b.attempts {
		if a.Order != o.id {
			continue
		}
		cancelled = cancelled || a.Action == history.Cancel
		switch {
		case a.Status == history.Unsaid:
		case a.Status != history.Pending:
			ended = min(ended, a.Answered)
			if a.Status != o.status {
				b.find(EndedTwice, o.id, a.Answered)
			}
			if a.Status == history.Expired && a.Answered < l.asked+b.Window+b.Grace {
				b.find(ExpiredEarly, o.id, a.Answered)
			}
		case a.Sent > ended:
			b.find(EndedTwice, o.id, a.Answered)
		// After an outage, the service may wait one more grace.
		case a.Sent > l.told+b.Window+b.Grace+expiresWithin && !b.outages.between(a.Sent-expiresWithin-b.Grace, a.Sent):
			b.find(ExpiredLate, o.id, a.Sent)
		}
	}
	switch {
	case o.status == history.Pending: // the drill has outwaited every deadline
		b.find(ExpiredLate, o.id, never)
	case o.status == history.Paid && o.payment < 0, o.status == history.Cancelled &&
		!cancelled, o.status == history.Unsaid:
		b.find(EndedUnasked, o.id, l.told)
	}
}

// checkPayments checks that each payment went where its answers said, and only there (P5).
func (b buyer) checkPayments(o order) {
	var explained []string
	for _, a := range b.attempts {
		if a.Action != history.Pay || a.Order != o.id {
			continue
		}
		id := history.PaymentID(o.id, a.Number)
		paid, due := o.status == history.Paid && o.payment == int16(a.Number), b.refunds[id]
		if a.Outcome == history.OK && !paid || a.Outcome == history.RefundDue && !due {
			b.find(PaymentLost, o.id, a.Answered)
		}
		if paid && due {
			b.find(WrongRefund, o.id, a.Answered)
		}
		explained = append(explained, id)
	}
	for _, id := range explained {
		delete(b.refunds, id)
	}
}

// checkShipment checks that a paid order ships once (P6).
func (b buyer) checkShipment(o order, l life) {
	if b.shipments == nil || o.status != history.Paid {
		return
	}
	if n := b.shipments[o.id]; n == 0 {
		b.find(NotShipped, o.id, l.told)
	} else if n > 1 {
		b.find(ShippedTwice, o.id, l.told)
	}
	delete(b.shipments, o.id)
}
