package sale

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/bojanz/currency"
)

// Draft is a request for a new sale. Terms that its Edit leaves out get their defaults.
type Draft struct {
	ID       string
	Currency string
	Drill    bool
	Items    []Item
	Edit     Edit
}

// Sale checks the draft and fills in the defaults.
func (d Draft) Sale(now time.Time) (*Sale, error) {
	code := strings.ToUpper(d.Currency)
	_, isISO := currency.GetNumericCode(code)
	switch {
	case !validID.MatchString(d.ID):
		return nil, Invalid("id", "must be 1 to 64 of a-z, 0-9, - and _")
	case !isISO && !ownCurrency.MatchString(code):
		return nil, Invalid("currency", "must be an ISO 4217 code such as USD, or X and two letters for your own unit")
	case len(d.Items) < 1 || len(d.Items) > maxItems:
		return nil, Invalid("items", "must have 1 to %d entries", maxItems)
	}
	terms, err := d.Edit.over(Terms{
		Name:            d.ID,
		StartsAt:        now.Truncate(time.Second),
		PaymentWindow:   15 * time.Minute,
		PaymentGrace:    30 * time.Second,
		PerBuyerLimit:   1,
		MaxLapsedOrders: 3,
		Limits:          defaultLimits(),
	})
	if err != nil {
		return nil, err
	}
	s := &Sale{ID: d.ID, Currency: code, Drill: d.Drill, Terms: terms, Version: 1}
	for i, item := range d.Items {
		field := fmt.Sprintf("items[%d].", i)
		item.Name = cmp.Or(item.Name, item.SKU)
		if err := cmp.Or(
			CheckID(field+"sku", item.SKU),
			checkName(field+"name", item.Name),
			checkRange(field+"price", item.Price, 0, maxPrice),
			checkRange(field+"stock", item.Stock, 0, maxStock),
		); err != nil {
			return nil, err
		}
		if _, err := s.Item(item.SKU); err == nil {
			return nil, Invalid(field+"sku", "repeats %q", item.SKU)
		}
		s.Items = append(s.Items, item)
	}
	return s, nil
}

// Edit is the command that sets those of the terms that are not nil. It cannot
// touch stock, and existing orders keep the terms that they were bought on.
type Edit struct {
	Name            *string
	StartsAt        *time.Time
	EndsAt          *time.Time
	Paused          *bool
	PaymentWindow   *time.Duration
	PaymentGrace    *time.Duration
	PerBuyerLimit   *int64
	MaxLapsedOrders *int64
	Limits          *[]Limit
}

func (Edit) needs(*Needs) {}

func (e Edit) apply(b *Book) Outcome {
	terms, err := e.over(b.Sale.Terms)
	if err != nil {
		return Outcome{Err: err}
	}
	b.Sale.Terms = terms
	b.Writes.Terms = true
	return Outcome{}
}

// over returns t with the edit made, if the result makes sense.
func (e Edit) over(t Terms) (Terms, error) {
	t = Terms{
		Name:            *cmp.Or(e.Name, &t.Name),
		StartsAt:        *cmp.Or(e.StartsAt, &t.StartsAt),
		EndsAt:          *cmp.Or(e.EndsAt, &t.EndsAt),
		Paused:          *cmp.Or(e.Paused, &t.Paused),
		PaymentWindow:   *cmp.Or(e.PaymentWindow, &t.PaymentWindow),
		PaymentGrace:    *cmp.Or(e.PaymentGrace, &t.PaymentGrace),
		PerBuyerLimit:   *cmp.Or(e.PerBuyerLimit, &t.PerBuyerLimit),
		MaxLapsedOrders: *cmp.Or(e.MaxLapsedOrders, &t.MaxLapsedOrders),
		Limits:          *cmp.Or(e.Limits, &t.Limits),
	}
	if !t.EndsAt.IsZero() && !t.EndsAt.After(t.StartsAt) {
		return t, Invalid("ends_at", "must be after starts_at, which is %s", t.StartsAt.Format(time.RFC3339Nano))
	}
	return t, cmp.Or(
		checkName("name", t.Name),
		checkDuration("payment_window", t.PaymentWindow, time.Second, maxPaymentWindow),
		checkDuration("payment_grace", t.PaymentGrace, 0, maxPaymentGrace),
		checkRange("per_buyer_limit", t.PerBuyerLimit, 1, maxPerBuyer),
		checkRange("max_lapsed_orders", t.MaxLapsedOrders, 1, maxLapsedOrders))
}
