package sale_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func TestMain(m *testing.M) {
	servertest.SeedProperties(300)
	m.Run()
}

// world stands in for the ledger: it gives a batch only the records that the
// batch asks for, and keeps only the changes that it reports.
type world struct {
	now         time.Time
	sale        sale.Sale
	orders      []sale.Order
	payments    map[string]sale.Payment
	adjustments map[string]sale.Adjustment
	events      []sale.Event
}

func (w *world) commit(commands []sale.Command) []sale.Outcome {
	needs, records := sale.NeedsOf(commands), sale.Records{}
	for _, order := range w.orders {
		if slices.Contains(needs.Buyers, order.Buyer) || slices.Contains(needs.Seqs, order.ID.Seq) {
			records.Orders = append(records.Orders, &order)
		}
	}
	for _, id := range needs.Payments {
		if payment, ok := w.payments[id]; ok {
			records.Payments = append(records.Payments, payment)
		}
	}
	for _, key := range needs.Adjustments {
		if adjustment, ok := w.adjustments[key]; ok {
			records.Adjustments = append(records.Adjustments, adjustment)
		}
	}
	s := w.sale
	s.Items = slices.Clone(s.Items)
	book := sale.Open(&s, w.now, records)
	outcomes := book.Apply(commands)
	if !book.Writes.Any() {
		return outcomes
	}

	w.orders, w.payments, w.adjustments = slices.Clone(w.orders), maps.Clone(w.payments), maps.Clone(w.adjustments)
	for i := range w.orders {
		if w.orders[i].Status == sale.Pending {
			w.orders[i].ExpiresAt = w.orders[i].ExpiresAt.Add(s.Extension - w.sale.Extension)
		}
	}
	for _, order := range book.Writes.Placed {
		w.orders = append(w.orders, *order)
	}
	for _, order := range book.Writes.Ended {
		w.orders[order.ID.Seq-1] = *order
	}
	for _, payment := range book.Writes.Payments {
		w.payments[payment.ID] = payment
	}
	for _, adjustment := range book.Writes.Adjustments {
		w.adjustments[adjustment.Key] = adjustment
	}
	w.sale, w.events = s, slices.Concat(w.events, book.Writes.Events)
	return outcomes
}

func (w *world) drawCommand(t *rapid.T) sale.Command {
	pick := func(values ...string) string { return rapid.SampledFrom(values).Draw(t, "text") }
	number := func(low, high int64) int64 { return rapid.Int64Range(low, high).Draw(t, "number") }
	seconds := func(low, high int64) time.Duration { return time.Duration(number(low, high)) * time.Second }
	order := sale.Order{ID: sale.OrderID{Sale: "s", Seq: 1, Nonce: sale.Nonce{1}}}
	if len(w.orders) > 0 && number(0, 9) < 9 {
		order = w.orders[len(w.orders)-1-int(number(0, int64(len(w.orders)-1)))]
	}
	switch pick("buy", "buy", "pay", "expire", "buy", "cancel", "restock", "edit", "extend") {
	case "buy":
		return sale.Buy{
			Buyer: pick("a", "b", "c", "d", "e"), Key: pick("", "k", "l", "m"),
			SKU: pick("x", "y", "free", "none"), Quantity: number(1, 3),
		}
	case "pay":
		return sale.Pay{
			ID: fmt.Sprint(number(0, 20)), OrderID: order.ID.String(),
			Amount: order.Amount + number(0, 5)/5, Currency: pick("USD", "USD", "EUR"),
		}
	case "expire":
		return sale.Expire{Seqs: []int64{order.ID.Seq, number(1, 20)}}
	case "cancel":
		return sale.Cancel{Order: order.ID, Buyer: pick(order.Buyer, "a"), By: sale.Actor(pick("buyer", "staff"))}
	case "restock":
		return sale.Restock{Key: fmt.Sprint(number(0, 5)), SKU: pick("x", "y"), Quantity: number(-3, 3)}
	case "extend":
		return sale.Extend{Key: fmt.Sprint(number(5, 9)), By: seconds(1, 3)}
	default:
		return sale.Edit{
			Paused: new(number(0, 5) == 5), PerBuyerLimit: new(number(0, 6)), MaxLapsedOrders: new(number(1, 9)),
			PaymentWindow: new(seconds(1, 5)), PaymentGrace: new(seconds(0, 2)),
		}
	}
}

func TestAnyCommandsInAnyBatchesKeepThePromises(t *testing.T) {
	seen := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		w := world{
			now: time.Unix(1e9, 0), payments: map[string]sale.Payment{}, adjustments: map[string]sale.Adjustment{},
		}
		s, err := sale.Draft{
			ID: "s", Currency: "USD",
			Edit: sale.Edit{
				PerBuyerLimit: new(int64(3)), PaymentWindow: new(2 * time.Second), PaymentGrace: new(time.Second),
			},
			Items: []sale.Item{
				{SKU: "x", Price: 5, Stock: 4},
				{SKU: "y", Price: 7, Stock: 6},
				{SKU: "free", Price: 0, Stock: 2},
			},
		}.Sale(w.now)
		if err != nil {
			t.Fatal(err)
		}
		w.sale = *s
		for range rapid.IntRange(10, 40).Draw(t, "batches") {
			w.now = w.now.Add(time.Duration(rapid.IntRange(0, 2).Draw(t, "seconds")) * time.Second)
			w.sale.Items[0].Price = rapid.Int64Range(1, 3).Draw(t, "price") // no order may depend on it
			before, commands := w, rapid.SliceOfN(rapid.Custom(w.drawCommand), 1, 8).Draw(t, "batch")
			outcomes := w.commit(commands)
			checkP1(t, s, &before, &w)
			checkP4(t, &before, &w, commands, outcomes)
			checkP5(t, &before, &w, commands, outcomes)
			checkP6(t, &w)
			for _, outcome := range outcomes {
				if refusal, ok := errors.AsType[*sale.Refusal](outcome.Err); ok {
					seen[string(refusal.Code)]++
				} else if outcome.Err != nil {
					t.Fatal(outcome.Err)
				}
				if outcome.Payment != nil {
					seen[string(outcome.Payment.Reason)]++
				}
			}
		}
		for _, order := range w.orders {
			seen[string(order.Status)]++
		}
	})
	for _, kind := range []string{
		"paid", "cancelled", "expired", "sold_out", "not_enough_stock",
		"limit_reached", "too_many_lapsed", "paused", "idempotency_key_reused",
		"payment_conflict", "order_not_pending", "unknown_order",
		"order_expired", "order_cancelled", "already_paid", "amount_mismatch",
	} {
		if seen[kind] == 0 {
			t.Errorf("no run met %s", kind)
		}
	}
}

func live(order sale.Order) bool { return order.Status == sale.Pending || order.Status == sale.Paid }

// checkP1 recomputes the counters from the orders and the restocks.
func checkP1(t *rapid.T, opening *sale.Sale, before, after *world) {
	for i, want := range opening.Items {
		for _, adjustment := range after.adjustments {
			if adjustment.SKU == want.SKU {
				want.Stock += adjustment.Quantity
			}
		}
		for _, order := range after.orders {
			if order.SKU == want.SKU && order.Status == sale.Pending {
				want.Held += order.Quantity
			} else if order.SKU == want.SKU && order.Status == sale.Paid {
				want.Sold += order.Quantity
			}
		}
		if want.Price = after.sale.Items[i].Price; after.sale.Items[i] != want || want.Available() < 0 {
			t.Fatalf("the item is %+v, and its orders make it %+v", after.sale.Items[i], want)
		}
	}
	units := map[string]int64{}
	for i, order := range after.orders {
		isNew := i >= len(before.orders)
		if isNew || live(before.orders[i]) {
			units[order.Buyer] += order.Quantity
		}
		if isNew && (units[order.Buyer] > before.sale.PerBuyerLimit || before.sale.Paused) {
			t.Fatalf("order %s took its buyer to %d units, under %+v", order.ID, units[order.Buyer], before.sale.Terms)
		}
	}
}

func checkP4(t *rapid.T, before, after *world, commands []sale.Command, outcomes []sale.Outcome) {
	byKey := map[[2]string]sale.Order{}
	for _, order := range after.orders {
		key := [2]string{order.Buyer, order.Key}
		if _, twice := byKey[key]; twice && order.Key != "" {
			t.Fatalf("%v made two orders", key)
		}
		byKey[key] = order
	}
	created := 0
	for i, command := range commands {
		buy, isBuy := command.(sale.Buy)
		if isBuy && outcomes[i].Err == nil && !outcomes[i].Repeat {
			created++
		}
		order, known := byKey[[2]string{buy.Buyer, buy.Key}]
		if known && buy.Key != "" && order.SKU == buy.SKU &&
			order.Quantity == buy.Quantity && outcomes[i].Order.ID != order.ID &&
			(outcomes[i].Err == nil || order.ID.Seq <= before.sale.LastSeq) {
			t.Fatalf("a repeat of %s got %+v", order.ID, outcomes[i])
		}
	}
	if stored := len(after.orders) - len(before.orders); created != stored {
		t.Fatalf("%d buyers were told of a new order, and %d were stored", created, stored)
	}
}

func checkP5(t *rapid.T, before, after *world, commands []sale.Command, outcomes []sale.Outcome) {
	paidBy := map[string]string{}
	for i, order := range after.orders {
		if order.PaymentID != "" {
			paidBy[order.PaymentID] += order.ID.String()
		}
		if i >= len(before.orders) {
			continue
		}
		was := before.orders[i]
		if was.Status != sale.Pending && fmt.Sprint(was) != fmt.Sprint(order) {
			t.Fatalf("an order that had ended changed from %+v to %+v", was, order)
		}
		if order.Status == sale.Expired && !after.now.After(was.ExpiresAt.Add(was.Grace)) {
			t.Fatalf("order %s expired early", order.ID)
		}
	}
	for id, payment := range after.payments {
		if want := map[bool]string{true: payment.OrderID}[payment.Reason == ""]; paidBy[id] != want {
			t.Fatalf("%+v paid %q", payment, paidBy[id])
		}
	}
	for i, command := range commands {
		switch command := command.(type) {
		case sale.Pay:
			first, known := before.payments[command.ID]
			if stored := after.payments[command.ID]; known && stored != first ||
				outcomes[i].Err == nil && (stored != *outcomes[i].Payment || stored.Pay != command) {
				t.Fatalf("%+v got %+v, and %+v is stored", command, outcomes[i], stored)
			}
		case sale.Expire:
			for _, order := range after.orders {
				if slices.Contains(command.Seqs, order.ID.Seq) && order.Status == sale.Pending &&
					after.now.After(order.ExpiresAt.Add(order.Grace)) {
					t.Fatalf("order %s is overdue and did not expire", order.ID)
				}
			}
		}
	}
}

// checkP6 compares the events that were written with those that a replay would give.
func checkP6(t *rapid.T, w *world) {
	unmatched := map[sale.Event]int{}
	for _, event := range w.events {
		unmatched[event]++
	}
	var replay []sale.Event
	for _, order := range w.orders {
		replay = append(replay, order.Events()...)
	}
	for _, payment := range w.payments {
		replay = append(replay, payment.Events()...)
	}
	if len(replay) != len(w.events) ||
		slices.ContainsFunc(replay, func(e sale.Event) bool { return unmatched[e] != 1 }) {
		t.Fatalf("the events were %v, and a replay has %v", w.events, replay)
	}
}
