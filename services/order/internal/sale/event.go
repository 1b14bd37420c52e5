package sale

// EventType is what an event tells of. Subscribers rely on these.
type EventType string

// The types.
const (
	EventPaid      EventType = "order.paid"
	EventCancelled EventType = "order.cancelled"
	EventExpired   EventType = "order.expired"
	EventRefundDue EventType = "payment.refund_due"
)

// Event names something that happened to an order or to a payment (P6).
type Event struct {
	Type      EventType
	Seq       int64
	PaymentID string
}

var endings = map[Status]EventType{Paid: EventPaid, Cancelled: EventCancelled, Expired: EventExpired}

// Events is all that has happened to the order.
func (o *Order) Events() []Event {
	if o.Status == Pending {
		return nil
	}
	return []Event{{Type: endings[o.Status], Seq: o.ID.Seq}}
}

// AsOf is the order as it stood at one of its events, whatever has happened since.
func (o Order) AsOf(event EventType) *Order {
	for status, ending := range endings {
		if ending == event {
			o.Status = status
		}
	}
	return &o
}

// Events is all that has happened to the payment. One that paid is told of by its order.
func (p Payment) Events() []Event {
	if p.Reason == "" {
		return nil
	}
	return []Event{{Type: EventRefundDue, PaymentID: p.ID}}
}
