package sale

import (
	"cmp"
	"math"
	"strings"
	"time"
)

const maxCurrencyBytes = 16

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

// Notice is the body of a payment notice.
type Notice struct {
	PaymentID string          `json:"payment_id"`
	OrderID   string          `json:"order_id"`
	Amount    Optional[int64] `json:"amount"`
	Currency  string          `json:"currency"`
}

// Pay is the command that records money taken. It pays one order or becomes a refund due (P5).
type Pay struct {
	ID       string `json:"payment_id"`
	OrderID  string `json:"order_id"` // as the provider sent it, so perhaps not one of ours
	Amount   int64  `json:"amount"`
	Currency string `json:"currency"`
}

// Payment is a recorded Pay. Its Reason is empty if it paid its order.
type Payment struct {
	Pay
	Reason     Reason    `json:"reason"`
	ReceivedAt time.Time `json:"received_at"`
	// Sale is empty if OrderID names none.
	Sale string `json:"-"`
}

// Command checks the notice. Some providers write currencies in lower case.
func (n Notice) Command() (Pay, error) {
	pay := Pay{ID: n.PaymentID, OrderID: n.OrderID, Amount: n.Amount.Value, Currency: strings.ToUpper(n.Currency)}
	if err := cmp.Or(CheckID("payment_id", pay.ID), CheckID("order_id", pay.OrderID),
		checkGiven("amount", n.Amount), checkRange("amount", pay.Amount, 0, math.MaxInt64)); err != nil {
		return pay, err
	}
	if pay.Currency == "" || len(pay.Currency) > maxCurrencyBytes {
		return pay, Invalid("currency", "must be a code such as USD")
	}
	return pay, nil
}

func (c Pay) needs(n *Needs) {
	n.Payments = append(n.Payments, c.ID)
	if id, ok := ParseOrderID(c.OrderID); ok {
		n.Seqs = append(n.Seqs, id.Seq)
	}
}

func (c Pay) apply(b *Book) Outcome {
	if first, known := b.payments[c.ID]; known && first.Pay == c {
		return Outcome{Payment: &first}
	} else if known {
		return Outcome{Err: Refuse(PaymentConflict, "This payment_id was recorded with another order_id, amount or currency.")}
	}

	payment := Payment{Pay: c, ReceivedAt: b.Now}
	if b.Sale != nil {
		payment.Sale = b.Sale.ID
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
		if err := b.end(order, Paid); err != nil {
			return Outcome{Err: err}
		}
		order.PaymentID = c.ID
	}
	b.payments[c.ID] = payment
	b.Changes.Payments = append(b.Changes.Payments, payment)
	return Outcome{Payment: &payment}
}
