package sale_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/seckill-go/seckill/services/order/internal/sale"
)

var noon = time.Date(2030, 3, 1, 12, 0, 0, 0, time.UTC)

// scene is an open sale of 3 units of x at 100, where each buyer may have 2 and let 2 orders lapse.
type scene struct {
	*sale.Sale
	records sale.Records
	now     time.Time
}

func newScene() *scene {
	return &scene{now: noon, Sale: &sale.Sale{
		ID: "s", Number: 1, Currency: "USD", Version: 1,
		Items: []sale.Item{{SKU: "x", Price: 100, Stock: 3}},
		Terms: sale.Terms{
			Name: "A sale", StartsAt: noon.Add(-time.Hour),
			PaymentWindow: time.Minute, PaymentGrace: time.Second, PerBuyerLimit: 2, MaxLapsedOrders: 2,
		},
	}}
}

// has stores an order for one unit, with the key "k", that was placed at noon.
func (s *scene) has(buyer string, status sale.Status) *sale.Order {
	s.LastSeq++
	order := &sale.Order{
		ID: s.LastOrder(), Status: status, Buyer: buyer, Key: "k", SKU: "x", Quantity: 1,
		UnitPrice: 100, Amount: 100, Currency: "USD", ExpiresAt: noon.Add(time.Minute), Grace: time.Second,
	}
	switch status {
	case sale.Pending:
		s.Items[0].Held++
	case sale.Paid:
		s.Items[0].Sold++
	}
	s.records.Orders = append(s.records.Orders, order)
	return order
}

// apply runs one batch, and returns the last outcome.
func (s *scene) apply(commands ...sale.Command) sale.Outcome {
	return sale.Open(s.Sale, s.now, s.records).Apply(commands)[len(commands)-1]
}

// told is an outcome in a word or two.
func told(outcome sale.Outcome) string {
	switch refusal, refused := errors.AsType[*sale.Refusal](outcome.Err); {
	case refused && refusal.MayReturn:
		return "sold_out for now"
	case refused:
		return strings.TrimSpace(string(refusal.Code) + " " + refusal.Field)
	case outcome.Err != nil:
		return "error"
	case outcome.Repeat:
		return "repeat"
	case outcome.Payment != nil && outcome.Payment.Reason != "":
		return string(outcome.Payment.Reason)
	}
	return "ok"
}

// rule is a row of a table: what was there, the command, its answer, and the units then available/held/sold.
type rule struct {
	name    string
	given   func(*scene)
	command sale.Command
	want    string
	units   string
}

func checkRules(t *testing.T, rules []rule) {
	for _, r := range rules {
		t.Run(r.name, func(t *testing.T) {
			s := newScene()
			r.given(s)
			got, item := told(s.apply(r.command)), s.Items[0]
			units := fmt.Sprintf("%d/%d/%d", item.Available(), item.Held, item.Sold)
			if got != r.want || units != r.units {
				t.Errorf("got %s with %s, want %s with %s", got, units, r.want, r.units)
			}
		})
	}
}

func nothing(*scene) {}

func orders(buyer string, statuses ...sale.Status) func(*scene) {
	return func(s *scene) {
		for _, status := range statuses {
			s.has(buyer, status)
		}
	}
}

func and(steps ...func(*scene)) func(*scene) {
	return func(s *scene) {
		for _, step := range steps {
			step(s)
		}
	}
}

func ended(s *scene)     { s.EndsAt = noon }
func paused(s *scene)    { s.Paused = true }
func scheduled(s *scene) { s.StartsAt = noon.Add(time.Microsecond) }
func repriced(s *scene)  { s.Items[0].Price = 999 }
func damaged(s *scene)   { s.records.Orders[0].Amount = 1 }

var (
	first      = sale.OrderID{Sale: "s", Seq: 1}
	annPending = orders("ann", sale.Pending)
	allPaid    = orders("bob", sale.Paid, sale.Paid, sale.Paid)
)

func TestBuy(t *testing.T) {
	buy := func(key string, quantity int64) sale.Buy {
		return sale.Buy{Buyer: "ann", Key: key, SKU: "x", Quantity: quantity}
	}
	lapsed := orders("ann", sale.Expired, sale.Cancelled)
	checkRules(t, []rule{
		{"holds its units", nothing, buy("k", 2), "ok", "1/2/0"},
		{"at the opening", func(s *scene) { s.StartsAt = noon }, buy("k", 1), "ok", "2/1/0"},
		{"a free item is paid at once", func(s *scene) { s.Items[0].Price = 0 }, buy("k", 1), "ok", "2/0/1"},
		{"an unknown item", nothing, sale.Buy{SKU: "y", Quantity: 1}, "item_not_found", "3/0/0"},
		{"a repeat, even after the end", and(annPending, ended), buy("k", 1), "repeat", "2/1/0"},
		{"a key with other content", annPending, buy("k", 2), "idempotency_key_reused", "2/1/0"},
		{"another buyer's key", orders("bob", sale.Pending), buy("k", 1), "ok", "1/2/0"},
		{"no key is no repeat", annPending, buy("", 1), "ok", "1/2/0"},
		{
			"held and sold count for the cap", orders("ann", sale.Pending, sale.Paid),
			buy("", 1), "limit_reached", "1/1/1",
		},
		{"the cap comes before lapses", lapsed, buy("", 3), "limit_reached", "3/0/0"},
		{"lapses come before the end", and(lapsed, ended), buy("", 1), "too_many_lapsed", "3/0/0"},
		{"the end comes before a pause", and(ended, paused), buy("", 1), "ended", "3/0/0"},
		{"a pause comes before the start", and(paused, scheduled), buy("", 1), "paused", "3/0/0"},
		{"the start comes before stock", and(scheduled, allPaid), buy("", 1), "not_started", "0/0/3"},
		{"all paid for", allPaid, buy("", 1), "sold_out", "0/0/3"},
		{"some unpaid", orders("bob", sale.Paid, sale.Paid, sale.Pending), buy("", 1), "sold_out for now", "0/1/2"},
		{"fewer than asked for", orders("bob", sale.Paid, sale.Paid), buy("", 2), "not_enough_stock", "1/0/2"},
	})
}

func TestPay(t *testing.T) {
	pay := func(amount int64, currency string) sale.Pay {
		return sale.Pay{ID: "p", OrderID: first.String(), Amount: amount, Currency: currency}
	}
	full := pay(100, "USD")
	recorded := func(s *scene) { s.records.Payments = []sale.Payment{{Pay: full}} }
	otherNonce := func(s *scene) { s.records.Orders[0].ID.Nonce[0] = 1 }
	checkRules(t, []rule{
		{"sells the held units", annPending, full, "ok", "2/0/1"},
		{"however late", and(annPending, ended, func(s *scene) { s.now = noon.Add(time.Hour) }), full, "ok", "2/0/1"},
		{"at the old price", and(annPending, repriced), full, "ok", "2/0/1"},
		{"not at the new price", and(annPending, repriced), pay(999, "USD"), "amount_mismatch", "2/1/0"},
		{"another currency", annPending, pay(100, "EUR"), "amount_mismatch", "2/1/0"},
		{"no order", nothing, full, "unknown_order", "3/0/0"},
		{"a guessed id", and(annPending, otherNonce), full, "unknown_order", "2/1/0"},
		{"expired", orders("ann", sale.Expired), full, "order_expired", "3/0/0"},
		{"cancelled", orders("ann", sale.Cancelled), full, "order_cancelled", "3/0/0"},
		{"paid by another payment", orders("ann", sale.Paid), full, "already_paid", "2/0/1"},
		{"a repeat", and(orders("ann", sale.Paid), recorded), full, "repeat", "2/0/1"},
		{"its id with other content", and(annPending, recorded), pay(1, "USD"), "payment_conflict", "2/1/0"},
		{"a damaged order", and(annPending, damaged), pay(1, "USD"), "error", "2/1/0"},
	})
}

func TestCancel(t *testing.T) {
	by := func(buyer string) sale.Cancel { return sale.Cancel{Order: first, By: sale.ByBuyer, Buyer: buyer} }
	checkRules(t, []rule{
		{"frees the units", annPending, by("ann"), "ok", "3/0/0"},
		{"after a price change", and(annPending, repriced), by("ann"), "ok", "3/0/0"},
		{"by staff", annPending, sale.Cancel{Order: first, By: sale.ByStaff}, "ok", "3/0/0"},
		{"by another buyer", annPending, by("bob"), "order_not_found", "2/1/0"},
		{"a repeat", orders("ann", sale.Cancelled), by("ann"), "repeat", "3/0/0"},
		{"paid", orders("ann", sale.Paid), by("ann"), "order_not_pending", "2/0/1"},
		{"expired", orders("ann", sale.Expired), by("ann"), "order_not_pending", "3/0/0"},
	})
}

func TestExpire(t *testing.T) {
	due := noon.Add(time.Minute + time.Second)
	at := func(now time.Time) func(*scene) { return func(s *scene) { s.now = now } }
	late := at(due.Add(time.Microsecond))
	outage := func(s *scene) { s.records.Resumed = due }
	expire := sale.Expire{Seqs: []int64{1, 2}}
	checkRules(t, []rule{
		{"not until the grace is over", and(annPending, at(due)), expire, "ok", "2/1/0"},
		{"just after", and(annPending, late), expire, "ok", "3/0/0"},
		{"after a price change", and(annPending, repriced, late), expire, "ok", "3/0/0"},
		{"an outage restarts the grace", and(annPending, outage, at(due.Add(time.Second))), expire, "ok", "2/1/0"},
		{"once", and(annPending, outage, at(due.Add(2*time.Second))), expire, "ok", "3/0/0"},
		{"a paid order stays", and(orders("ann", sale.Paid), late), expire, "ok", "2/0/1"},
		{"a damaged order stops no other", and(annPending, annPending, damaged, late), expire, "ok", "2/1/0"},
	})
}

func TestRestockAndExtend(t *testing.T) {
	restock := func(quantity int64) sale.Restock { return sale.Restock{Key: "k", Quantity: quantity} }
	done := func(s *scene) { s.records.Adjustments = []sale.Adjustment{{Key: "k", SKU: "x", Quantity: 2}} }
	twoItems := func(s *scene) { s.Items = append(s.Items, sale.Item{SKU: "y"}) }
	tenYears := func(s *scene) { s.Extension = 10 * 365 * 24 * time.Hour }
	checkRules(t, []rule{
		{"adds", nothing, restock(2), "ok", "5/0/0"},
		{"takes free units", annPending, restock(-2), "ok", "0/1/0"},
		{"never held ones", annPending, restock(-3), "not_enough_stock", "2/1/0"},
		{"nothing", nothing, restock(0), "invalid_request quantity", "3/0/0"},
		{"past the most", nothing, restock(1e12), "invalid_request quantity", "3/0/0"},
		{"which item", twoItems, restock(1), "invalid_request sku", "3/0/0"},
		{"a repeat", done, restock(2), "repeat", "3/0/0"},
		{"a key with other content", done, restock(3), "idempotency_key_reused", "3/0/0"},
		{"extends", annPending, sale.Extend{Key: "k", By: time.Hour}, "ok", "2/1/0"},
		{"under a restock's key", done, sale.Extend{Key: "k", By: time.Hour}, "idempotency_key_reused", "3/0/0"},
		{"backwards", nothing, sale.Extend{By: -time.Hour}, "invalid_request by", "3/0/0"},
		{"past ten years", tenYears, sale.Extend{By: time.Hour}, "invalid_request by", "3/0/0"},
	})
}

func TestEdit(t *testing.T) {
	const same = "2/1/0"
	checkRules(t, []rule{
		{"leaves stock alone", annPending, sale.Edit{PerBuyerLimit: new(int64(1))}, "ok", same},
		{"never ends", and(annPending, ended), sale.Edit{EndsAt: &time.Time{}, StartsAt: &noon}, "ok", same},
		{"starts at its end", and(annPending, ended), sale.Edit{StartsAt: &noon}, "invalid_request ends_at", same},
		{"a blank name", annPending, sale.Edit{Name: new(" ")}, "invalid_request name", same},
		{
			"no time to pay", annPending,
			sale.Edit{PaymentWindow: new(time.Millisecond)}, "invalid_request payment_window", same,
		},
		{
			"a negative grace", annPending,
			sale.Edit{PaymentGrace: new(-time.Second)}, "invalid_request payment_grace", same,
		},
		{"no cap", annPending, sale.Edit{PerBuyerLimit: new(int64(0))}, "invalid_request per_buyer_limit", same},
	})
}

func TestBatchPaysThenBuysThenFrees(t *testing.T) {
	s := newScene()
	paid, unpaid := s.has("ann", sale.Pending), s.has("bob", sale.Pending)
	s.has("cy", sale.Paid)
	s.now = noon.Add(time.Hour)
	outcome := s.apply(
		sale.Expire{Seqs: []int64{1, 2}},
		sale.Pay{ID: "p", OrderID: paid.ID.String(), Amount: 100, Currency: "USD"},
		sale.Buy{Buyer: "dee", SKU: "x", Quantity: 1})
	got := fmt.Sprintln(told(outcome), paid.Status, paid.EndedBy, unpaid.Status, unpaid.EndedBy, s.Version)
	if want := "sold_out for now paid payment expired timer 2\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEventTellsOfTheOrderAsItWasThen(t *testing.T) {
	order := &sale.Order{Status: "whatever came later"}
	if then := order.AsOf(sale.EventPaid); then.Status != sale.Paid || order.Status == sale.Paid {
		t.Errorf("the event has %s, and the order is %s", then.Status, order.Status)
	}
}

func TestDraftTakesOnlyCurrenciesThatPaymentsCanHave(t *testing.T) {
	for currency, valid := range map[string]bool{
		"USD": true, "cny": true, "XOF": true, "XPT": true, "xab": true,
		"UDS": false, "RMB": false, "": false, "X": false, "$": false,
	} {
		_, err := sale.Draft{ID: "s", Currency: currency, Items: []sale.Item{{SKU: "x"}}}.Sale(noon)
		if (err == nil) != valid {
			t.Errorf("%q gave %v", currency, err)
		}
	}
}
