package ledger

import (
	"time"

	"github.com/seckill-go/seckill/internal/timetext"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// These types are the JSON in the table sale_terms. Renaming a member takes a migration.

type storedTerms struct {
	Name            string            `json:"name"`
	StartsAt        time.Time         `json:"starts_at"`
	EndsAt          time.Time         `json:"ends_at,omitzero"`
	Paused          bool              `json:"paused"`
	PaymentWindow   timetext.Duration `json:"payment_window"`
	PaymentGrace    timetext.Duration `json:"payment_grace"`
	PerBuyerLimit   int64             `json:"per_buyer_limit"`
	MaxLapsedOrders int64             `json:"max_lapsed_orders"`
	Limits          []storedLimit     `json:"limits"`
}

type storedLimit struct {
	Level     sale.Level        `json:"level"`
	Algorithm string            `json:"algorithm"`
	Limit     int64             `json:"limit"`
	Window    timetext.Duration `json:"window"`
	Burst     int64             `json:"burst,omitzero"`
	Route     sale.Route        `json:"route,omitzero"`
	Shadow    bool              `json:"shadow,omitzero"`
}

type storedItem struct {
	SKU   string `json:"sku"`
	Name  string `json:"name"`
	Price int64  `json:"price"`
	Stock int64  `json:"stock"`
}

func storeTerms(s *sale.Sale) (terms storedTerms, items []storedItem) {
	terms = storedTerms{s.Name, s.StartsAt, s.EndsAt, s.Paused,
		timetext.Duration(s.PaymentWindow), timetext.Duration(s.PaymentGrace), s.PerBuyerLimit, s.MaxLapsedOrders, nil}
	for _, l := range s.Limits {
		terms.Limits = append(terms.Limits,
			storedLimit{l.Level, l.Algorithm, l.Limit, timetext.Duration(l.Window), l.Burst, l.Route, l.Shadow})
	}
	for _, item := range s.Items {
		items = append(items, storedItem{item.SKU, item.Name, item.Price, item.Stock})
	}
	return terms, items
}

func loadTerms(s *sale.Sale, t storedTerms, items []storedItem) {
	s.Terms = sale.Terms{
		Name: t.Name, StartsAt: t.StartsAt, EndsAt: t.EndsAt, Paused: t.Paused,
		PaymentWindow: time.Duration(t.PaymentWindow), PaymentGrace: time.Duration(t.PaymentGrace),
		PerBuyerLimit: t.PerBuyerLimit, MaxLapsedOrders: t.MaxLapsedOrders,
	}
	for _, l := range t.Limits {
		s.Limits = append(s.Limits, sale.Limit{
			Level: l.Level, Algorithm: l.Algorithm, Limit: l.Limit, Window: time.Duration(l.Window),
			Burst: l.Burst, Route: l.Route, Shadow: l.Shadow,
		})
	}
	for _, item := range items {
		s.Items = append(s.Items, sale.Item{SKU: item.SKU, Name: item.Name, Price: item.Price, Stock: item.Stock})
	}
}
