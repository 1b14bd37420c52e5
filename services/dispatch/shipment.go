package dispatch

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/seckill-go/seckill/internal/events"
)

// goods is what a shipment takes from its order.
type goods struct {
	Sale      string            `json:"sale"`
	SKU       string            `json:"sku"`
	Quantity  int64             `json:"quantity"`
	Buyer     string            `json:"buyer"`
	Amount    int64             `json:"amount"`
	Currency  string            `json:"currency"`
	PaymentID string            `json:"payment_id,omitzero"`
	PaidAt    time.Time         `json:"paid_at"`
	Metadata  map[string]string `json:"metadata,omitzero"`
}

// shipment is what the warehouse is told. It depends on nothing but the order,
// so it is the same after a replay into an empty database.
type shipment struct {
	ID      string `json:"id"`
	OrderID string `json:"order_id"`
	goods
	Drill bool `json:"drill,omitzero"`
}

// shipmentOf reads an order.paid event. Fields that it does not know are ignored.
func shipmentOf(body []byte) (shipment, error) {
	var event events.Event[struct {
		Order struct {
			ID     string `json:"id"`
			Status string `json:"status"`
			goods
		} `json:"order"`
	}]
	err := json.Unmarshal(body, &event)
	switch order := event.Data.Order; {
	case err != nil:
		return shipment{}, fmt.Errorf("it is not an event in JSON: %w", err)
	case event.Type != events.OrderPaid:
		return shipment{}, fmt.Errorf("its type is %q, not %s", event.Type, events.OrderPaid)
	case order.ID == "" || order.Sale == "" || order.SKU == "" ||
		order.Buyer == "" || order.Quantity < 1 || order.Status != "paid":
		return shipment{}, errors.New("data.order is not a paid order with an id, sale, sku, buyer and quantity")
	default:
		return shipment{
			ID: "shp_" + events.StableID("shipment", order.ID), OrderID: order.ID,
			goods: order.goods, Drill: event.Drill,
		}, nil
	}
}
