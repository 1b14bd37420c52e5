package wire

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/seckill-go/seckill/internal/timetext"
	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// In a request, a pointer is nil if its member was left out.

const (
	maxMetadata      = 16
	maxCurrencyBytes = 16
)

// Purchase is a request to buy.
type Purchase struct {
	SKU      *string            `json:"sku"`
	Quantity *int64             `json:"quantity"`
	Metadata map[string]*string `json:"metadata"`
}

// Command checks the purchase and fills in its defaults.
func (p Purchase) Command(buyer, key string) (buy sale.Buy, err error) {
	buy = sale.Buy{
		Buyer: buyer, Key: key, Nonce: sale.NewNonce(),
		SKU: *cmp.Or(p.SKU, new("")), Quantity: *cmp.Or(p.Quantity, new(int64(1))),
	}
	switch {
	case p.SKU != nil && buy.SKU == "":
		return buy, sale.Invalid("sku", "must not be empty")
	case buy.Quantity < 1:
		return buy, sale.Invalid("quantity", "must be at least 1")
	case len(p.Metadata) > maxMetadata:
		return buy, sale.Invalid("metadata", "must have at most %d strings", maxMetadata)
	case len(p.Metadata) > 0:
		buy.Metadata, err = json.Marshal(p.Metadata, json.Deterministic(true))
	}
	return buy, err
}

// Notice is a payment notice.
type Notice struct {
	PaymentID string `json:"payment_id"`
	OrderID   string `json:"order_id"`
	Amount    *int64 `json:"amount"`
	Currency  string `json:"currency"`
}

// Command checks the notice. Some providers write currencies in lower case.
func (n Notice) Command() (pay sale.Pay, err error) {
	currency := strings.ToUpper(n.Currency)
	switch err := cmp.Or(sale.CheckID("payment_id", n.PaymentID), sale.CheckID("order_id", n.OrderID)); {
	case err != nil:
		return pay, err
	case n.Amount == nil:
		return pay, sale.Invalid("amount", "is required")
	case *n.Amount < 0:
		return pay, sale.Invalid("amount", "must not be negative")
	case currency == "" || len(currency) > maxCurrencyBytes:
		return pay, sale.Invalid("currency", "must be a code such as USD")
	}
	return sale.Pay{ID: n.PaymentID, OrderID: n.OrderID, Amount: *n.Amount, Currency: currency}, nil
}

// NewSale is a request for a sale.
type NewSale struct {
	ID       string `json:"id"`
	Currency string `json:"currency"`
	Drill    *bool  `json:"drill"`
	Edit
	Items []struct {
		SKU   string `json:"sku"`
		Name  string `json:"name"`
		Price *int64 `json:"price"`
		Stock *int64 `json:"stock"`
	} `json:"items"`
}

// Draft converts the request. The rules check the rest.
func (n NewSale) Draft() (sale.Draft, error) {
	draft := sale.Draft{ID: n.ID, Currency: n.Currency, Drill: n.Drill != nil && *n.Drill, Edit: n.Command()}
	for i, item := range n.Items {
		switch {
		case item.Price == nil:
			return draft, sale.Invalid(fmt.Sprintf("items[%d].price", i), "is required")
		case item.Stock == nil:
			return draft, sale.Invalid(fmt.Sprintf("items[%d].stock", i), "is required")
		}
		draft.Items = append(draft.Items,
			sale.Item{SKU: item.SKU, Name: item.Name, Price: *item.Price, Stock: *item.Stock})
	}
	return draft, nil
}

// Edit is a request to set some of a sale's terms.
type Edit struct {
	Name            *string                      `json:"name,omitzero"`
	StartsAt        *timetext.Instant            `json:"starts_at,omitzero"`
	EndsAt          web.OrNull[timetext.Instant] `json:"ends_at,omitzero"`
	Paused          *bool                        `json:"paused,omitzero"`
	PaymentWindow   *client.Duration             `json:"payment_window,omitzero"`
	PaymentGrace    *client.Duration             `json:"payment_grace,omitzero"`
	PerBuyerLimit   *int64                       `json:"per_buyer_limit,omitzero"`
	MaxLapsedOrders *int64                       `json:"max_lapsed_orders,omitzero"`
	Limits          *[]client.Limit              `json:"limits,omitzero"`
}

// Command converts the request.
func (e Edit) Command() sale.Edit {
	edit := sale.Edit{
		Name: e.Name, StartsAt: (*time.Time)(e.StartsAt), Paused: e.Paused,
		PaymentWindow: (*time.Duration)(e.PaymentWindow), PaymentGrace: (*time.Duration)(e.PaymentGrace),
		PerBuyerLimit: e.PerBuyerLimit, MaxLapsedOrders: e.MaxLapsedOrders,
	}
	if e.EndsAt.Given {
		edit.EndsAt = cmp.Or((*time.Time)(e.EndsAt.Value), &time.Time{})
	}
	if e.Limits != nil {
		edit.Limits = new(Each(*e.Limits, func(l client.Limit) sale.Limit {
			return sale.Limit{
				Level: sale.Level(l.Level), Algorithm: l.Algorithm, Limit: l.Limit, Window: time.Duration(l.Window),
				Burst: l.Burst, Route: sale.Route(l.Route), Shadow: l.Shadow,
			}
		}))
	}
	return edit
}

// Restock is a request for more or fewer units.
type Restock struct {
	SKU      string `json:"sku"`
	Quantity int64  `json:"quantity"`
}

// Extend is a request for later deadlines.
type Extend struct {
	By client.Duration `json:"by"`
}

// Choice names dead letters.
type Choice struct {
	IDs *[]string `json:"ids,omitempty"`
}
