// Package wire is the JSON that users see: requests, answers, events and the
// change log. Answers have the types of pkg/client, so their names are written
// once. Neither the rules nor the stored sales depend on any of it.
package wire

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// Sale is s at now.
func Sale(s *sale.Sale, now time.Time) *client.Sale {
	return &client.Sale{
		ID: s.ID, Name: s.Name, Currency: s.Currency, Drill: s.Drill,
		StartsAt: s.StartsAt, EndsAt: s.EndsAt, Paused: s.Paused,
		PaymentWindow: client.Duration(s.PaymentWindow), PaymentGrace: client.Duration(s.PaymentGrace),
		PerBuyerLimit: int(s.PerBuyerLimit), MaxLapsedOrders: int(s.MaxLapsedOrders),
		Items: Each(s.Items, item), Limits: Each(s.Limits, limit),
		State: string(s.State(now)), ServerTime: now,
	}
}

func item(i sale.Item) client.Item {
	return client.Item{
		NewItem:   client.NewItem{SKU: i.SKU, Name: i.Name, Price: i.Price, Stock: i.Stock},
		Available: i.Available(), Held: i.Held, Sold: i.Sold,
	}
}

func limit(l sale.Limit) client.Limit {
	return client.Limit{
		Level: string(l.Level), Algorithm: l.Algorithm, Limit: l.Limit, Window: client.Duration(l.Window),
		Burst: l.Burst, Route: string(l.Route), Shadow: l.Shadow,
	}
}

// Order converts an order. It leaves out metadata that is damaged, which the audit names.
func Order(o *sale.Order) *client.Order {
	out := &client.Order{
		ID: o.ID.String(), Sale: o.ID.Sale, SKU: o.SKU, Quantity: int(o.Quantity), Buyer: o.Buyer,
		Amount: o.Amount, Currency: o.Currency, Status: string(o.Status),
		CreatedAt: o.CreatedAt, ExpiresAt: o.ExpiresAt, PaymentID: o.PaymentID,
	}
	out.Metadata, _ = Metadata(o)
	if o.Status == sale.Paid {
		out.PaidAt = o.EndedAt
	}
	return out
}

// Metadata reads what Purchase.Command wrote.
func Metadata(o *sale.Order) (metadata map[string]string, err error) {
	if o.Metadata == nil {
		return nil, nil
	}
	if err := json.Unmarshal(o.Metadata, &metadata); err != nil {
		return nil, err
	}
	return metadata, nil
}

// Refund converts a payment that paid no order.
func Refund(p sale.Payment) *client.Refund {
	return &client.Refund{
		Payment: client.Payment{PaymentID: p.ID, OrderID: p.OrderID, Amount: p.Amount, Currency: p.Currency},
		Reason:  string(p.Reason), ReceivedAt: p.ReceivedAt,
	}
}

// Each converts a list. The result is never nil, so it is never left out.
func Each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, each := range list {
		converted[i] = convert(each)
	}
	return converted
}
