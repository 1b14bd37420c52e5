package operator

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/seckill-go/seckill/internal/timetext"
	"github.com/seckill-go/seckill/pkg/client"
)

// termsOf is a sale's terms, under the names that its file gives them.
func termsOf(s client.Sale) (t table) {
	t.add("name", s.Name)
	t.add("starts_at", when(s.StartsAt))
	t.add("ends_at", when(s.EndsAt))
	t.add("paused", s.Paused)
	t.add("payment_window", timetext.Duration(s.PaymentWindow))
	t.add("payment_grace", timetext.Duration(s.PaymentGrace))
	t.add("per_buyer_limit", s.PerBuyerLimit)
	t.add("max_lapsed_orders", s.MaxLapsedOrders)
	return t
}

func stockOf(s client.Sale) (t table) {
	t.add("SKU", "PRICE", "STOCK", "AVAILABLE", "HELD", "SOLD", "NAME")
	for _, item := range s.Items {
		t.add(item.SKU, money(item.Price, s.Currency), item.Stock, item.Available, item.Held, item.Sold, item.Name)
	}
	return t
}

func limitsOf(s client.Sale) string {
	t := table{{"ROUTE", "LEVEL", "ALGORITHM", "LIMIT"}}
	for _, l := range s.Limits {
		limit := fmt.Sprintf("%d in %v", l.Limit, timetext.Duration(l.Window))
		if l.Burst > 0 {
			limit += fmt.Sprintf(", burst %d", l.Burst)
		}
		if l.Shadow {
			limit += ", shadow"
		}
		t.add(cmp.Or(l.Route, "buy"), l.Level, l.Algorithm, limit)
	}
	return t.or("No rate limits.")
}

func stateOf(s client.Sale) string {
	if s.Drill {
		return s.State + " (drill)"
	}
	return s.State
}

func describe(s client.Sale) string {
	terms := append(table{{"id", s.ID}, {"state", stateOf(s)}}, termsOf(s)...)
	return fmt.Sprintf("%v\n\n%v\n\n%s", terms, stockOf(s), limitsOf(s))
}

// difference is the terms that changed, or "".
func difference(before, after client.Sale) string {
	var changed table
	was := termsOf(before)
	for i, now := range termsOf(after) {
		if was[i][1] != now[1] {
			changed = append(changed, []string{now[0], was[i][1] + " -> " + now[1]})
		}
	}
	text := changed.String()
	if limitsOf(before) != limitsOf(after) {
		text += "\nlimits are now:\n" + limitsOf(after)
	}
	return strings.TrimSpace(text)
}
