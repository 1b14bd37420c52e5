package sale

import "time"

// Reason is why a payment must be refunded.
type Reason string

// The reasons.
const (
	UnknownOrder   Reason = "unknown_order"
	OrderExpired   Reason = "order_expired"
	OrderCancelled Reason = "order_cancelled"
	AlreadyPaid    Reason = "already_paid"
	AmountMismatch Reason = "amount_mismatch"
)

// Pay is the command that records money taken. It pays one order or becomes a refund due (P5).
type Pay struct {
	ID       string
	OrderID  string // as the provider sent it, so perhaps not one of ours
	Amount   int64
	Currency string
}

// Payment is a recorded Pay. Its Reason is empty if it paid its order.
type Payment struct {
	Pay
	Reason     Reason
	ReceivedAt time.Time
	SaleNumber int64 // 0 if OrderID names no sale
}

var errPaymentConflict = Refuse(PaymentConflict,
	"This payment_id was recorded with another order_id, amount or currency.")

func (c Pay) needs(n *Needs) {
	n.Payments = append(n.Payments, c.ID)
	if id, err := ParseOrderID(c.OrderID); err == nil {
		n.Seqs = append(n.Seqs, id.Seq)
	}
}

func (c Pay) apply(b *Book) Outcome {
	if first, known := b.payments[c.ID]; known && first.Pay == c {
		return Outcome{Payment: &first, Repeat: true}
	} else if known {
		return Outcome{Err: errPaymentConflict}
	}

	payment := Payment{Pay: c, ReceivedAt: b.Now}
	if b.Sale != nil {
		payment.SaleNumber = b.Sale.Number
	}
	id, _ := ParseOrderID(c.OrderID)
	switch order := b.order(id); {
	case order == nil:
		payment.Reason = UnknownOrder
	case order.Status == Expired:
		payment.Reason = OrderExpired
	case order.Status == Cancelled:
		payment.Reason = OrderCancelled
	case order.Status == Paid:
		payment.Reason = AlreadyPaid
	case order.Amount != c.Amount || order.Currency != c.Currency:
		payment.Reason = AmountMismatch
	default: // however late: its units are still held
		if err := b.end(order, Paid, ByPayment); err != nil {
			return Outcome{Err: err}
		}
		order.PaymentID = c.ID
	}
	b.payments[c.ID] = payment
	b.Writes.Payments = append(b.Writes.Payments, payment)
	b.Writes.Events = append(b.Writes.Events, payment.Events()...)
	return Outcome{Payment: &payment}
}
