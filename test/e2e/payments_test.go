package e2e

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/seckill-go/seckill/test/rig"
)

var paid = rig.Payment{Result: "paid"}

func refundDue(reason string) rig.Payment { return rig.Payment{Result: "refund_due", Reason: reason} }

func payment(t *testing.T, answer rig.Answer) rig.Payment {
	t.Helper()
	return rig.Decode[rig.Payment](t, answer.Want(t, "200"))
}

func TestP5PaymentsRaceExpiry(t *testing.T) {
	d, a, b := rig.Pair(t)
	dispatch := d.StartDispatch()
	a.CreateSale("s", 200, `"payment_window":"2s","payment_grace":"0s"`)
	bought := race(200, both(a, b), func(in *rig.Instance, i int) rig.Answer { return in.Buy("s", buyer(i), "", "") })
	answers := race(200, both(a, b), func(in *rig.Instance, i int) rig.Answer {
		order := bought[i].Order(t)
		time.Sleep(time.Until(order.ExpiresAt.Add(time.Duration(i-20) * 8 * time.Millisecond)))
		return in.Pay(order.Buyer, order)
	})

	status, refunds := map[string]string{}, map[string]string{}
	for _, order := range a.Orders("s") {
		status[order.Buyer] = order.Status
	}
	for _, refund := range b.Refunds("s") {
		refunds[refund.PaymentID] = refund.Reason
	}
	for i, answer := range answers {
		got := []string{payment(t, answer).Result, status[buyer(i)], refunds[buyer(i)]}
		if got[0] == "paid" {
			equal(t, buyer(i), got, []string{"paid", "paid", ""})
		} else {
			equal(t, buyer(i), got, []string{"refund_due", "expired", "order_expired"})
		}
	}
	if len(refunds) == 0 || len(refunds) == 200 {
		t.Errorf("%d payments were late: there was no race", len(refunds))
	}
	equal(t, "item", a.Item("s"), rig.Item{Stock: 200, Available: len(refunds), Sold: 200 - len(refunds)})
	equal(t, "shipments", len(a.AwaitShipments(dispatch, "s")), 200-len(refunds))
	a.Audit("s")
}

func TestPaymentAfterResaleIsRefunded(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 1, quickExpiry, noLimits)
	first := a.Buy("s", "ann", "", "").Want(t, "201").Order(t)
	a.Admin("PATCH", "/sales/s", `{"payment_window":"1h"}`).Want(t, "200") // ann's order keeps its terms
	second := await(t, 7*time.Second, "201", func() rig.Answer { return b.Buy("s", "bob", "", "") }).Order(t)
	equal(t, "late payment", payment(t, a.Pay("late", first)), refundDue("order_expired"))
	equal(t, "bob's payment", payment(t, a.Pay("good", second)), paid)
	a.Cancel(first).Want(t, "409 order_not_pending")
	a.Cancel(second).Want(t, "409 order_not_pending")
	equal(t, "item", a.Item("s"), rig.Item{Stock: 1, Sold: 1})
	a.Audit("s")
}

func TestRepeatedPaymentCountsOnce(t *testing.T) {
	t.Parallel()
	d, a, b := rig.Pair(t)
	a.CreateSale("s", 5)
	order := a.Buy("s", "ann", "", "").Order(t)
	for _, answer := range race(10, both(a, b), func(in *rig.Instance, _ int) rig.Answer {
		return in.Pay("p", order)
	}) {
		equal(t, "payment", payment(t, answer), paid)
	}
	equal(t, "item", a.Item("s"), rig.Item{Stock: 5, Available: 4, Sold: 1})
	equal(t, "refunds", len(a.Refunds("")), 0)
	equal(t, "shipments", len(a.AwaitShipments(d.StartDispatch(), "s")), 1)
	order = b.As("ann", "GET", "/v1/orders/"+order.ID, "").Order(t)
	if order.Status != "paid" || order.PaymentID != "p" || order.PaidAt.IsZero() {
		t.Errorf("the order is %+v", order)
	}
	a.Audit("s")
}

func TestOnePaymentIDPaysInOneSaleOnly(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	a.CreateSale("s0", 20)
	a.CreateSale("s1", 20)
	for round := range 10 {
		orders := []rig.Order{a.Buy("s0", buyer(round), "", "").Order(t), a.Buy("s1", buyer(round), "", "").Order(t)}
		answers := race(2, both(a, b), func(in *rig.Instance, i int) rig.Answer {
			return in.Pay(buyer(round), orders[i])
		})
		equal(t, "answers", tally(answers), counts{"200": 1, "409 payment_conflict": 1})
	}
	equal(t, "sold", a.Item("s0").Sold+a.Item("s1").Sold, 10)
	a.Audit("s0")
	a.Audit("s1")
}

func TestEveryPaymentThatPaysNothingIsARefundDue(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 5)
	a.CreateSale("drill", 5, `"drill":true`)
	pending, cancelled := a.Buy("s", "ann", "", "").Order(t), a.Buy("s", "bob", "", "").Order(t)
	a.Cancel(cancelled).Want(t, "200")

	want := map[string]string{}
	for i, c := range []struct {
		order    string
		amount   int
		currency string
		want     rig.Payment
	}{
		{"another-platform-42", 100, "USD", refundDue("unknown_order")},
		{"gone.1.0123456789abcdef", 100, "USD", refundDue("unknown_order")},
		{"s.1.0123456789abcdef", 100, "USD", refundDue("unknown_order")},
		{cancelled.ID, 100, "USD", refundDue("order_cancelled")},
		{pending.ID, 99, "USD", refundDue("amount_mismatch")},
		{pending.ID, 101, "USD", refundDue("amount_mismatch")},
		{pending.ID, 100, "EUR", refundDue("amount_mismatch")},
		{pending.ID, 100, "usd", paid},
		{pending.ID, 100, "USD", refundDue("already_paid")},
	} {
		id := fmt.Sprint("pay/ ?", i)
		notice := fmt.Sprintf(`{"payment_id":%q,"order_id":%q,"amount":%d,"currency":%q,"extra":[1]}`,
			id, c.order, c.amount, c.currency)
		equal(t, notice, payment(t, a.Notify(notice)), c.want)
		equal(t, "its repeat", payment(t, b.Notify(notice)), c.want)
		b.Pay(id, rig.Order{ID: c.order, Amount: 1, Currency: "USD"}).Want(t, "409 payment_conflict")
		if c.want != paid {
			want[id] = c.want.Reason
		}
	}
	drill := a.Buy("drill", "ann", "", "").Order(t)
	drill.Amount++
	a.Pay("drill", drill).Want(t, "200")
	equal(t, "the drill's refunds", len(a.Refunds("drill")), 1)

	got := map[string]string{}
	for _, refund := range b.Refunds("") {
		got[refund.PaymentID] = refund.Reason
		a.Admin("POST", "/refunds/"+url.PathEscape(refund.PaymentID)+"/done", "").Want(t, "200")
		b.Admin("POST", "/refunds/"+url.PathEscape(refund.PaymentID)+"/done", "").Want(t, "200")
	}
	equal(t, "refunds", got, want)
	equal(t, "refunds left", len(a.Refunds("")), 0)
	a.Admin("POST", "/refunds/"+url.PathEscape("pay/ ?7")+"/done", "").Want(t, "404 refund_not_found")
	a.Audit("s")
}

func TestPaymentNeedsAGoodSignature(t *testing.T) {
	t.Parallel()
	const next, stranger = "whsec_bmV4dC1zZWNyZXQtaW4tYS1yb3RhdGlvbg==", "whsec_bm90LW9uZS1vZi1vdXItc2VjcmV0cw=="
	a := rig.New(t).Start("SECKILL_PAYMENT_SECRET=" + rig.PaymentSecret + ", " + next)
	const body = `{"payment_id":"p","order_id":"o","amount":1,"currency":"USD"}`
	send := func(headers []string) rig.Answer { return a.Send("POST", a.URL+"/v1/payments", body, headers...) }
	send(nil).Want(t, "401 unauthenticated")
	send(rig.Signature(stranger, body, time.Now())).Want(t, "401 unauthenticated")
	send(rig.Signature(next, body+" ", time.Now())).Want(t, "401 unauthenticated")
	send(rig.Signature(next, body, time.Now().Add(-6*time.Minute))).Want(t, "401 unauthenticated")
	equal(t, "refunds", len(a.Refunds("")), 0)
	send(rig.Signature(next, body, time.Now())).Want(t, "200")
	send(rig.Signature(rig.PaymentSecret, body, time.Now())).Want(t, "200")
}

func TestFreeOrderIsPaidAtOnceAndNeverExpires(t *testing.T) {
	t.Parallel()
	d, a, b := rig.Pair(t)
	a.Admin("POST", "/sales", `{"id":"s","currency":"USD",`+quickExpiry+
		`,"items":[{"sku":"free","price":0,"stock":1},{"sku":"dear","price":1,"stock":1}]}`).Want(t, "201")
	order := a.Buy("s", "ann", "", `{"sku":"free"}`).Want(t, "201").Order(t)
	equal(t, "status", order.Status, "paid")
	equal(t, "shipments", len(a.AwaitShipments(d.StartDispatch(), "s")), 1)
	a.Buy("s", "bob", "", `{"sku":"dear"}`).Want(t, "201")
	awaitMetric(t, 7*time.Second, "seckill_expiry_lateness_seconds_count", 1, a, b)
	equal(t, "order", b.Admin("GET", "/orders/"+order.ID, "").Order(t), order)
	equal(t, "item", a.Item("s"), rig.Item{Stock: 1, Sold: 1})
	a.Audit("s")
}
