package wire

import (
	"github.com/seckill-go/seckill/internal/events"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// eventData is an order and the sale's version, or a refund.
type eventData struct {
	Order   *client.Order  `json:"order,omitzero"`
	Version int64          `json:"version,omitzero"`
	Refund  *client.Refund `json:"refund,omitzero"`
	Drill   bool           `json:"drill,omitzero"`
}

// OrderEvent tells of an order as it stood then. It fails for a damaged order, which must not be shipped.
func OrderEvent(kind sale.EventType, o *sale.Order, drill bool) (mq.Event, error) {
	if _, err := Metadata(o); err != nil {
		return mq.Event{}, err
	}
	return events.Event[eventData]{
		Type: string(kind), Subject: o.ID.String(), Time: o.EndedAt, Drill: drill,
		Data: eventData{Order: Order(o.AsOf(kind)), Version: o.Version, Drill: drill},
	}.Encode(o.PaymentID)
}

// RefundEvent tells of a refund.
func RefundEvent(kind sale.EventType, p sale.Payment, drill bool) (mq.Event, error) {
	return events.Event[eventData]{
		Type: string(kind), Subject: p.OrderID, Time: p.ReceivedAt, Drill: drill,
		Data: eventData{Refund: Refund(p), Drill: drill},
	}.Encode(p.ID)
}
