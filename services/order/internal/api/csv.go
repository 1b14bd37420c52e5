package api

import (
	"strconv"
	"time"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/api/wire"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

var ordersCSV = web.CSV[*sale.Order]{
	Columns: []string{
		"id", "sale", "sku", "quantity", "buyer",
		"amount", "amount_decimal", "currency", "status",
		"created_at", "expires_at", "payment_id", "paid_at", "metadata",
	},
	Row: func(order *sale.Order) []string {
		o := wire.Order(order)
		return []string{
			text(o.ID), text(o.Sale), text(o.SKU), number(order.Quantity), text(o.Buyer),
			number(o.Amount), client.Decimal(o.Amount, o.Currency), o.Currency, o.Status,
			instant(o.CreatedAt), instant(o.ExpiresAt), text(o.PaymentID),
			instant(o.PaidAt), text(string(order.Metadata)),
		}
	},
}

var refundsCSV = web.CSV[sale.Payment]{
	Columns: []string{"payment_id", "order_id", "amount", "amount_decimal", "currency", "reason", "received_at"},
	Row: func(p sale.Payment) []string {
		return []string{
			text(p.ID), text(p.OrderID), number(p.Amount), client.Decimal(p.Amount, p.Currency),
			text(p.Currency), string(p.Reason), instant(p.ReceivedAt),
		}
	},
}

var text = web.CSVText

func number(n int64) string { return strconv.FormatInt(n, 10) }

func instant(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}
