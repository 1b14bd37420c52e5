package sale

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	maxItems         = 200
	maxNameLength    = 255
	maxPerBuyer      = 100
	maxLapsedOrders  = 1_000_000
	maxPaymentWindow = Duration(7 * 24 * time.Hour)
	maxPaymentGrace  = Duration(365 * 24 * time.Hour)
	// An order's amount stays below 2^53, which every JSON reader keeps exact.
	maxPrice = 10_000_000_000_000
	maxStock = 1_000_000_000_000
)

var validCurrency = regexp.MustCompile(`^[A-Za-z]{3}$`)

// Draft is a request for a new sale.
type Draft struct {
	ID       string `json:"id"`
	Currency string `json:"currency"`
	Edit
	Drill Optional[bool] `json:"drill"`
	Items []DraftItem    `json:"items"`
}

// DraftItem is an item of a Draft.
type DraftItem struct {
	SKU   string          `json:"sku"`
	Name  string          `json:"name"`
	Price Optional[int64] `json:"price"`
	Stock Optional[int64] `json:"stock"`
}

// Edit is the command that changes the terms it names. It cannot touch stock,
// and existing orders keep the terms that they were bought on.
type Edit struct {
	Name            Optional[string]   `json:"name,omitzero"`
	StartsAt        Optional[Instant]  `json:"starts_at,omitzero"`
	EndsAt          Optional[*Instant] `json:"ends_at,omitzero"` // null is never
	Paused          Optional[bool]     `json:"paused,omitzero"`
	PaymentWindow   Optional[Duration] `json:"payment_window,omitzero"`
	PaymentGrace    Optional[Duration] `json:"payment_grace,omitzero"`
	PerBuyerLimit   Optional[int64]    `json:"per_buyer_limit,omitzero"`
	MaxLapsedOrders Optional[int64]    `json:"max_lapsed_orders,omitzero"`
	Limits          Optional[[]Limit]  `json:"limits,omitzero"`
}

// Sale checks the draft and fills in the defaults.
func (d Draft) Sale(now time.Time) (*Sale, error) {
	switch {
	case !validID.MatchString(d.ID):
		return nil, Invalid("id", "must be 1 to 64 of a-z, 0-9, - and _")
	case !validCurrency.MatchString(d.Currency):
		return nil, Invalid("currency", "must be a three-letter code such as USD")
	case len(d.Items) < 1 || len(d.Items) > maxItems:
		return nil, Invalid("items", "must have 1 to %d entries", maxItems)
	}
	terms, err := d.change(Terms{
		Name:            d.ID,
		Schedule:        Schedule{StartsAt: now.Truncate(time.Second)},
		PaymentWindow:   Duration(15 * time.Minute),
		PaymentGrace:    Duration(30 * time.Second),
		PerBuyerLimit:   1,
		MaxLapsedOrders: 3,
		Limits:          defaultLimits(),
	})
	if err != nil {
		return nil, err
	}
	s := &Sale{ID: d.ID, Currency: strings.ToUpper(d.Currency), Terms: terms, Drill: d.Drill.Value, Version: 1}
	for i, draft := range d.Items {
		field := fmt.Sprintf("items[%d].", i)
		item := Item{SKU: draft.SKU, Name: cmp.Or(draft.Name, draft.SKU), Price: draft.Price.Value, Stock: draft.Stock.Value, Available: draft.Stock.Value}
		if err := cmp.Or(
			CheckID(field+"sku", item.SKU),
			checkName(field+"name", item.Name),
			checkGiven(field+"price", draft.Price), checkRange(field+"price", item.Price, 0, maxPrice),
			checkGiven(field+"stock", draft.Stock), checkRange(field+"stock", item.Stock, 0, maxStock),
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

// change returns t with the edit made, if the result makes sense.
func (e Edit) change(t Terms) (Terms, error) {
	t.Name = e.Name.Or(t.Name)
	t.StartsAt = time.Time(e.StartsAt.Or(Instant(t.StartsAt)))
	t.EndsAt = time.Time(*cmp.Or(e.EndsAt.Or(new(Instant(t.EndsAt))), &Instant{}))
	t.Paused = e.Paused.Or(t.Paused)
	t.PaymentWindow = e.PaymentWindow.Or(t.PaymentWindow)
	t.PaymentGrace = e.PaymentGrace.Or(t.PaymentGrace)
	t.PerBuyerLimit = e.PerBuyerLimit.Or(t.PerBuyerLimit)
	t.MaxLapsedOrders = e.MaxLapsedOrders.Or(t.MaxLapsedOrders)
	t.Limits = e.Limits.Or(t.Limits)
	if !t.EndsAt.IsZero() && !t.EndsAt.After(t.StartsAt) {
		return t, Invalid("ends_at", "must be after starts_at, which is %s", t.StartsAt.Format(time.RFC3339Nano))
	}
	return t, cmp.Or(
		checkName("name", t.Name),
		checkRange("payment_window", t.PaymentWindow, Duration(time.Second), maxPaymentWindow),
		checkRange("payment_grace", t.PaymentGrace, 0, maxPaymentGrace),
		checkRange("per_buyer_limit", t.PerBuyerLimit, 1, maxPerBuyer),
		checkRange("max_lapsed_orders", t.MaxLapsedOrders, 1, maxLapsedOrders),
		checkLimits(t.Limits))
}

func (Edit) needs(*Needs) {}

func (e Edit) apply(b *Book) Outcome {
	terms, err := e.change(b.Sale.Terms)
	if err == nil {
		b.Sale.Terms, b.Changes.Terms = terms, true
		b.record("sale.update", e)
	}
	return Outcome{Err: err}
}

func checkName(field, name string) error {
	if strings.TrimSpace(name) == "" || utf8.RuneCountInString(name) > maxNameLength {
		return Invalid(field, "must be 1 to %d characters", maxNameLength)
	}
	return nil
}
