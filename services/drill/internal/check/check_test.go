package check

import (
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/client"
	h "github.com/seckill-go/seckill/services/drill/internal/history"
)

// The buyers of the honest sale. Each of the first three has the order of the same index.
const (
	payer = iota
	walker
	canceller
	loser
)

// sale is a history with its books, for a test to tamper with.
type sale struct {
	h.History
	orders    []client.Order
	refunds   []client.Refund
	shipments []client.Shipment
	miscount  int64
}

func name(buyer int) string { return fmt.Sprint("buyer-", buyer) }

// add is an attempt that is sent at that second, and takes 50 ms.
func (s *sale) add(
	buyer int, second float64, action h.Action, number uint8, outcome h.Outcome, order string, status h.Status,
) {
	sent := time.Duration(second * float64(time.Second))
	s.Buyers[buyer] = append(s.Buyers[buyer], h.Attempt{
		Sent: sent, Answered: sent + 50*time.Millisecond, Action: action,
		Number: number, Outcome: outcome, Order: order, Status: status,
	})
}

func (s *sale) store(buyer int, number uint8, id, status string) {
	s.orders = append(s.orders, client.Order{
		ID: id, Buyer: name(buyer), Quantity: 1, Amount: 100,
		Status: status, ExpiresAt: time.Time{}.Add(3 * time.Second),
		Metadata: map[string]string{h.ClickField: fmt.Sprint(buyer, ".", number)},
	})
}

// win is a fourth order, which is placed at that second, and cancelled half a second later.
func (s *sale) win(buyer int, second float64, number uint8) {
	const id = "d"
	s.add(buyer, second, h.BuyWithKey, number, h.Created, id, h.Pending)
	s.add(buyer, second+0.5, h.Cancel, 0, h.OK, id, h.Cancelled)
	s.store(buyer, number, id, "cancelled")
}

// honest has three units, which are all held from 1 s to 5 s, with a window of 3 s and a grace of 1 s.
func honest() *sale {
	s := &sale{History: h.History{Buyers: make([][]h.Attempt, 4), Supplies: []h.Supply{{Units: 3}}}}
	s.add(payer, 1, h.BuyWithKey, 0, h.Created, "a", h.Pending)
	s.add(payer, 2, h.Pay, 0, h.OK, "a", h.Paid)
	s.add(payer, 2, h.Pay, 1, h.RefundDue, "a", h.Paid)
	s.add(payer, 20, h.BuyWithKey, 0, h.OK, "a", h.Paid)
	s.store(payer, 0, "a", "paid")
	s.orders[payer].PaymentID = "a/0"
	s.refunds = []client.Refund{{Payment: client.Payment{PaymentID: "a/1", OrderID: "a", Amount: 100}}}
	s.shipments = []client.Shipment{{OrderID: "a", Drill: true}}

	s.add(walker, 1, h.BuyWithKey, 0, h.Created, "b", h.Pending)
	s.add(walker, 4.8, h.ReadOrder, 0, h.OK, "b", h.Pending)
	s.add(walker, 13, h.ReadOrder, 0, h.OK, "b", h.Expired)
	s.store(walker, 0, "b", "expired")

	s.add(canceller, 1, h.BuyWithKey, 0, h.Created, "c", h.Pending)
	s.add(canceller, 5, h.Cancel, 0, h.OK, "c", h.Cancelled)
	s.store(canceller, 0, "c", "cancelled")

	s.add(loser, 3, h.BuyWithKey, 0, h.NoUnits, "", h.Unsaid)
	return s
}

func rows[T any](all []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, row := range all {
			if !yield(row, nil) {
				return
			}
		}
	}
}

// check gives the sale counters that match its orders, as a service that hides its faults would.
func (s *sale) check(t *testing.T) []Finding {
	item := client.Item{Sold: s.miscount}
	for _, supply := range s.Supplies {
		item.Stock += supply.Units
	}
	for _, order := range s.orders {
		switch order.Status {
		case "paid":
			item.Sold++
		case "pending":
			item.Held++
		}
	}
	item.Available = item.Stock - item.Held - item.Sold
	findings, _, err := Check(Terms{Price: 100, Window: 3 * time.Second, Grace: time.Second, Name: name}, s.History,
		Books{Item: item, Orders: rows(s.orders), Refunds: rows(s.refunds), Shipments: rows(s.shipments)})
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

func TestEachPlantedLieIsFoundAndNothingElse(t *testing.T) {
	tried := map[Kind]bool{}
	for _, c := range []struct {
		lie   string
		kind  Kind
		order string
		plant func(*sale)
	}{
		{"a fourth order, for half a second", Oversold, "d", func(s *sale) { s.win(loser, 3.5, 0) }},
		{"an order before its restock", Oversold, "d", func(s *sale) {
			s.win(loser, 3.5, 0)
			s.Supplies = append(s.Supplies,
				h.Supply{Units: 1, Sent: 3700 * time.Millisecond, Answered: 4 * time.Second})
		}},
		{"a second order from another tab", OverCap, "d", func(s *sale) { s.win(payer, 15, 1) }},
		{"a unit sold with no order", WrongCounters, "", func(s *sale) { s.miscount = 1 }},
		{"an order never stored", OrderLost, "c", func(s *sale) {
			s.orders, s.Buyers[loser] = s.orders[:canceller], nil
		}},
		{"an order given to another", OrderAltered, "a", func(s *sale) { s.orders[payer].Buyer = name(loser) }},
		{"a short deadline", OrderAltered, "b", func(s *sale) { s.orders[walker].ExpiresAt = time.Time{} }},
		{"an order for a refused purchase", OrderUnasked, "d", func(s *sale) { s.store(loser, 0, "d", "expired") }},
		{"an order from nowhere", OrderUnasked, "d", func(s *sale) { s.store(99, 0, "d", "expired") }},
		{"a cancelled unit kept back", Stranded, "", func(s *sale) {
			s.add(loser, 6.2, h.BuyWithKey, 0, h.NoUnits, "", h.Unsaid)
		}},
		{"a unit never sold", Stranded, "", func(s *sale) { s.Supplies[0].Units++ }},
		{"a limit reached with no order", WronglyRefused, "", func(s *sale) { s.Buyers[loser][0].Outcome = h.Refused }},
		{"two orders for a key", KeyUsedTwice, "d", func(s *sale) { s.win(canceller, 15, 0) }},
		{"two orders for a key, one untold", KeyUsedTwice, "d", func(s *sale) {
			s.add(canceller, 15, h.BuyWithKey, 0, h.Unknown, "", h.Unsaid)
			s.store(canceller, 0, "d", "expired")
		}},
		{"a second 201", KeyUsedTwice, "a", func(s *sale) { s.Buyers[payer][3].Outcome = h.Created }},
		{"a winner told sold out", WinnerRefused, "a", func(s *sale) {
			s.add(payer, 3, h.BuyWithKey, 1, h.NoUnits, "", h.Unsaid)
		}},
		{"a key forgotten", WinnerRefused, "c", func(s *sale) {
			s.add(canceller, 9, h.BuyWithKey, 0, h.Refused, "", h.Unsaid)
		}},
		{"cancelled, then expired", EndedTwice, "c", func(s *sale) { s.orders[canceller].Status = "expired" }},
		{"cancelled, then pending", EndedTwice, "c", func(s *sale) {
			s.add(canceller, 6, h.ReadOrder, 0, h.OK, "c", h.Pending)
		}},
		{"cancelled by nobody", EndedUnasked, "c", func(s *sale) { s.Buyers[canceller] = s.Buyers[canceller][:1] }},
		{"an early expiry", ExpiredEarly, "b", func(s *sale) { s.Buyers[walker][1].Status = h.Expired }},
		{"a late expiry", ExpiredLate, "b", func(s *sale) {
			s.add(walker, 10.2, h.ReadOrder, 0, h.OK, "b", h.Pending)
		}},
		{"no expiry", ExpiredLate, "b", func(s *sale) {
			s.Buyers[walker], s.orders[walker].Status = s.Buyers[walker][:2], "pending"
		}},
		{"a refund lost", PaymentLost, "a", func(s *sale) { s.refunds = nil }},
		{"a payment lost", PaymentLost, "a", func(s *sale) { s.Buyers[payer][2].Outcome, s.refunds = h.OK, nil }},
		{"a good payment refunded", WrongRefund, "a", func(s *sale) {
			s.refunds = append(s.refunds, client.Refund{Payment: client.Payment{PaymentID: "a/0", Amount: 100}})
		}},
		{"a refund of nothing", WrongRefund, "b/0", func(s *sale) {
			s.refunds = append(s.refunds, client.Refund{Payment: client.Payment{PaymentID: "b/0", Amount: 100}})
		}},
		{"no shipment", NotShipped, "a", func(s *sale) { s.shipments = nil }},
		{"an unpaid order shipped", WronglyShipped, "b", func(s *sale) {
			s.shipments = append(s.shipments, client.Shipment{OrderID: "b", Drill: true})
		}},
		{"a double shipment", ShippedTwice, "a", func(s *sale) { s.shipments = append(s.shipments, s.shipments[0]) }},
		{"a shipment that looks real", NotMarked, "a", func(s *sale) { s.shipments[0].Drill = false }},
	} {
		s := honest()
		c.plant(s)
		if found := s.check(t); len(found) != 1 || found[0].Kind != c.kind || found[0].Order != c.order {
			t.Errorf("%s: found %+v, want %s of %q", c.lie, found, c.kind, c.order)
		}
		tried[c.kind] = true
	}
	if untried := len(kinds) - len(tried); untried > 0 {
		t.Errorf("%d kinds have no planted lie", untried)
	}
}

func TestWhatThePromisesAllowIsNotFound(t *testing.T) {
	for allowed, plant := range map[string]func(*sale){
		"the honest sale":               func(*sale) {},
		"sold out just after a cancel":  func(s *sale) { s.add(loser, 5.9, h.BuyWithKey, 0, h.NoUnits, "", h.Unsaid) },
		"a unit resold during a cancel": func(s *sale) { s.win(loser, 4.96, 0) },
		"another order after a cancel":  func(s *sale) { s.win(canceller, 6, 1) },
		"a refusal that raced the win":  func(s *sale) { s.add(payer, 0.99, h.BuyWithKey, 1, h.Refused, "", h.Unsaid) },
		"a repeat that is rate limited": func(s *sale) { s.add(payer, 3, h.BuyWithKey, 0, h.Limited, "", h.Unsaid) },
		"no answer, and no order":       func(s *sale) { s.add(loser, 6, h.BuyWithoutKey, 1, h.Unknown, "", h.Unsaid) },
		"no answer, and an order": func(s *sale) {
			s.add(loser, 6, h.BuyWithoutKey, 1, h.Unknown, "", h.Unsaid)
			s.store(loser, 1, "d", "expired")
		},
		"a payment with no answer": func(s *sale) {
			s.Buyers[payer][1].Outcome, s.Buyers[payer][1].Status = h.Unknown, h.Unsaid
		},
		"a late expiry after an outage": func(s *sale) {
			s.add(walker, 8, h.ReadOrder, 0, h.Unknown, "b", h.Unsaid)
			s.add(walker, 10.2, h.ReadOrder, 0, h.OK, "b", h.Pending)
		},
	} {
		s := honest()
		plant(s)
		if found := s.check(t); len(found) > 0 {
			t.Errorf("%s: found %+v", allowed, found)
		}
	}
}

func TestAStrandedUnitCountsOnceHoweverManyItTurnsAway(t *testing.T) {
	s := honest()
	for _, second := range []float64{7, 8, 15, 16} { // one unit is free at 5 s, and another at 13 s
		s.add(loser, second, h.BuyWithKey, 0, h.NoUnits, "", h.Unsaid)
	}
	want := []Finding{{Stranded, "", name(loser), 7 * time.Second, 1}, {Stranded, "", name(loser), 15 * time.Second, 1}}
	if found := s.check(t); !slices.Equal(found, want) {
		t.Errorf("found %+v", found)
	}
}
