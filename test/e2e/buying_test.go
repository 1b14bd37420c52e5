package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/seckill-go/seckill/test/rig"
)

func TestP1FiftyBuyersForOneUnit(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 1)
	answers := race(50, both(a, b), func(in *rig.Instance, i int) rig.Answer { return in.Buy("s", buyer(i), "", "") })
	equal(t, "answers", tally(answers), counts{"201": 1, "409 sold_out": 49})
	for _, answer := range answers {
		if answer.Status == 409 && (answer.MayReturn == nil || !*answer.MayReturn) {
			t.Errorf("may_return is not true: %s", answer.Body)
		}
	}
	equal(t, "item", b.Item("s"), rig.Item{Stock: 1, Held: 1})
	b.Audit("s")
}

func TestP1MixedQuantitiesKeepStockAndCaps(t *testing.T) {
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 101, `"per_buyer_limit":5`, noLimits)
	units, total := map[string]int64{}, 0
	for _, answer := range race(300, both(a, b), func(in *rig.Instance, i int) rig.Answer {
		return in.Buy("s", buyer(i/5), "", fmt.Sprintf(`{"quantity":%d}`, 1+i%3))
	}) {
		if answer.Status != 409 {
			order := answer.Want(t, "201").Order(t)
			total += int(order.Quantity)
			if units[order.Buyer] += order.Quantity; units[order.Buyer] > 5 {
				t.Errorf("%s has %d units", order.Buyer, units[order.Buyer])
			}
		}
	}
	equal(t, "item", a.Item("s"), rig.Item{Stock: 101, Held: total, Available: 101 - total})
	if total < 99 {
		t.Errorf("only %d of 101 units were sold", total)
	}
	a.Audit("s")
}

func TestP2NoAnswerBeforeTheCommit(t *testing.T) {
	t.Parallel()
	d, a, b := rig.Pair(t)
	a.CreateSale("s", 100)
	release, released := lockSales(t, d), time.Now().Add(700*time.Millisecond)
	time.AfterFunc(time.Until(released), release)
	race(20, both(a, b), func(in *rig.Instance, i int) rig.Answer {
		answer := in.Buy("s", buyer(i), "", "")
		var stored int
		err := d.DB.QueryRowContext(t.Context(), "SELECT COUNT(*) FROM orders WHERE buyer = ?", buyer(i)).Scan(&stored)
		if answer.Status != 201 || err != nil || stored != 1 {
			t.Errorf("%s got %s with %d orders stored: %v", buyer(i), answer, stored, err)
		}
		if created := answer.Order(t).CreatedAt; created.Before(released) {
			t.Errorf("the clock was read %v before the lock was won", released.Sub(created))
		}
		return answer
	})
}

func TestP3ReturnedUnitIsOnSaleEverywhere(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 1, noLimits)
	first := a.Buy("s", "ann", "", "").Want(t, "201").Order(t)
	b.Buy("s", "bob", "", "").Want(t, "409 sold_out")
	a.Cancel(first).Want(t, "200")
	await(t, time.Second, "201", func() rig.Answer { return b.Buy("s", "bob", "", "") })

	await(t, time.Second, "409 sold_out", func() rig.Answer { return a.Buy("s", "cat", "", "") })
	b.Admin("POST", "/sales/s/restock", `{"sku":"x","quantity":1}`, "Idempotency-Key", "more").Want(t, "200")
	await(t, time.Second, "201", func() rig.Answer { return a.Buy("s", "cat", "", "") })
	a.Audit("s")
}

func TestP3UnitsClaimedByADeadInstanceAreSold(t *testing.T) {
	d, a, b := rig.Pair(t)
	a.CreateSale("s", 5)
	release := lockSales(t, d)
	go race(5, both(a, a), func(in *rig.Instance, i int) rig.Answer { return in.Buy("s", buyer(i), "k", "") })
	awaitMetric(t, 2*time.Second, gateSaid("go"), 5, a)
	a.Kill()
	release()

	answers := race(8, both(b, b), func(in *rig.Instance, i int) rig.Answer {
		return in.Buy("s", buyer(10+i), "k", "")
	})
	equal(t, "answers", tally(answers), counts{"201": 5, "409 sold_out": 3})
	if rig.Metric(gateSaid("wait_stock"), b) == 0 {
		t.Error("the dead instance's claims held nobody back, so this showed nothing")
	}
	b.Audit("s")
}

func TestP4OneKeyMakesOneOrder(t *testing.T) {
	t.Parallel()
	d, a, b := rig.Pair(t)
	a.CreateSale("s", 2, `"per_buyer_limit":2`, noLimits)
	answers := race(20, both(a, b), func(in *rig.Instance, _ int) rig.Answer { return in.Buy("s", "ann", "k", "") })
	equal(t, "answers", tally(answers), counts{"201": 1, "200": 19})
	order := answers[0].Order(t)
	for _, answer := range answers {
		equal(t, "order", answer.Order(t), order)
	}
	b.Buy("s", "ann", "k", `{"quantity":2}`).Want(t, "422 idempotency_key_reused")
	b.Buy("s", "bob", "k", "").Want(t, "201") // a key belongs to its buyer

	instances := []*rig.Instance{a, b, d.Start()}
	for _, stage := range []struct{ patch, loser string }{
		{`{}`, "409 sold_out"},
		{`{"paused":true}`, "409 paused"},
		{`{"ends_at":"` + inFuture(0) + `"}`, "409 ended"},
	} {
		a.Admin("PATCH", "/sales/s", stage.patch).Want(t, "200")
		for _, in := range instances {
			in.Buy("s", "cat", "k", "").Want(t, stage.loser)
			equal(t, "repeat", in.Buy("s", "ann", "k", "").Want(t, "200").Order(t), order)
		}
	}
	a.Cancel(order).Want(t, "200")
	equal(t, "status of a repeat", b.Buy("s", "ann", "k", "").Want(t, "200").Order(t).Status, "cancelled")

	a.Admin("PATCH", "/sales/s", `{"paused":false,"ends_at":null}`).Want(t, "200")
	b.Buy("s", "cat", "k", "").Want(t, "201") // its refusals were not remembered
	a.Audit("s")
}

func TestP4RetryOfACommitStalledAcrossTheEnd(t *testing.T) {
	t.Parallel()
	d, a, b := rig.Pair(t)
	a.CreateSale("s", 5, noLimits)
	d.Exec("CREATE TRIGGER stall BEFORE INSERT ON orders FOR EACH ROW DO SLEEP(2.5)")
	ends := time.Now().Add(time.Second)
	a.Admin("PATCH", "/sales/s", `{"ends_at":"`+ends.Format(time.RFC3339Nano)+`"}`).Want(t, "200")
	first := make(chan rig.Answer)
	go func() { first <- a.Buy("s", "ann", "k", "") }()

	time.Sleep(time.Until(ends))
	retry := b.Buy("s", "ann", "k", "")
	equal(t, "order", retry.Want(t, "200").Order(t), (<-first).Want(t, "201").Order(t))
}

func TestP4WinnerIsKnownAfterMySQLIsRestored(t *testing.T) {
	t.Parallel()
	d, a, b := rig.Pair(t)
	a.CreateSale("s", 1, noLimits)
	d.Exec("CREATE TABLE backup AS SELECT held, version FROM sales")
	lost := a.Buy("s", "ann", "k", "").Want(t, "201").Order(t)
	b.Buy("s", "cat", "k", "").Want(t, "409 sold_out")

	d.Exec("DELETE FROM orders")
	d.Exec("DELETE FROM outbox_timers")
	d.Exec("UPDATE sales s, backup b SET s.held = b.held, s.version = b.version, s.last_seq = 0")
	won := a.Buy("s", "bob", "k", "").Want(t, "201").Order(t)
	equal(t, "repeat", b.Buy("s", "bob", "k", "").Want(t, "200").Order(t), won)
	b.Admin("GET", "/orders/"+lost.ID, "").Want(t, "404 order_not_found")
	equal(t, "payment", rig.Decode[rig.Payment](t, b.Pay("p", lost)).Reason, "unknown_order")
}

func TestRefusalsComeInTheContractsOrder(t *testing.T) {
	t.Parallel()
	_, a, _ := rig.Pair(t)
	a.CreateSale("s", 3, `"per_buyer_limit":2,"max_lapsed_orders":1`, noLimits)
	a.Cancel(a.Buy("s", "lapsed", "", "").Order(t)).Want(t, "200")
	held := a.Buy("s", "full", "", `{"quantity":2}`).Want(t, "201").Order(t)
	a.Buy("s", "new", "", `{"quantity":2}`).Want(t, "409 not_enough_stock")
	last := a.Buy("s", "last", "", "").Want(t, "201").Order(t)

	for _, stage := range []struct{ patch, want string }{
		{`{}`, "409 sold_out"},
		{`{"starts_at":"` + inFuture(time.Hour) + `"}`, "409 not_started"},
		{`{"paused":true}`, "409 paused"},
		{`{"starts_at":"2020-01-01T00:00:00Z","ends_at":"2020-01-02T00:00:00Z"}`, "409 ended"},
	} {
		a.Admin("PATCH", "/sales/s", stage.patch).Want(t, "200")
		a.Buy("s", "new", "", "").Want(t, stage.want)
		a.Buy("s", "lapsed", "", "").Want(t, "409 too_many_lapsed")
		equal(t, "orders", a.Buy("s", "full", "", "").Want(t, "409 limit_reached").Orders, []rig.Order{held})
		equal(t, "orders", a.Buy("s", "new", "", `{"quantity":9223372036854775807}`).
			Want(t, "409 limit_reached").Orders, []rig.Order{})
		a.Buy("s", "full", "", `{"sku":"y"}`).Want(t, "404 item_not_found")
	}

	a.Pay("1", held).Want(t, "200") // a closed sale still takes payments
	a.Pay("2", last).Want(t, "200")
	a.Admin("PATCH", "/sales/s", `{"paused":false,"ends_at":null}`).Want(t, "200")
	equal(t, "may_return", a.Buy("s", "new", "", "").Want(t, "409 sold_out").MayReturn, new(false))

	a.Send("POST", a.URL+"/v1/sales/none/orders", strings.Repeat("x", 4097)).Want(t, "413 too_large")
	a.Send("POST", a.URL+"/v1/sales/none/orders", "x").Want(t, "401 unauthenticated")
	a.Buy("none", "new", "", "x").Want(t, "400 invalid_request")
	a.Buy("none", "new", "", "").Want(t, "404 sale_not_found")
}

func TestSaleOpensOnTime(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	opens := time.Now().Add(2 * time.Second)
	a.CreateSale("s", 1, `"starts_at":"`+opens.Format(time.RFC3339Nano)+`"`, noLimits)
	for {
		late := time.Now().After(opens)
		answer := b.Buy("s", "ann", "", "")
		if late || answer.Status == 201 {
			if created := answer.Want(t, "201").Order(t).CreatedAt; created.Before(opens.Truncate(time.Microsecond)) {
				t.Errorf("sold %v early", opens.Sub(created))
			}
			return
		}
		answer.Want(t, "409 not_started")
		time.Sleep(10 * time.Millisecond)
	}
}

func TestOrdersBelongToTheirBuyerByteForByte(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 20)
	const metadata = `{"metadata":{"note":"'); DROP TABLE orders; -- \\ ? 秒杀 🎉"}}`
	names := []string{"ann", "Ann", "ann ", "änn", "a'; --\\", "{s}:\n?\x00", strings.Repeat("秒", 85)}
	for _, name := range names {
		order := a.Buy("s", name, "\xff'?\\", metadata).Want(t, "201").Order(t)
		equal(t, "buyer", order.Buyer, name)
		equal(t, "metadata", order.Metadata["note"], `'); DROP TABLE orders; -- \ ? 秒杀 🎉`)
		equal(t, "repeat", b.Buy("s", name, "\xff'?\\", "").Want(t, "200").Order(t), order)
		b.Buy("s", name, "\xfe'?\\", "").Want(t, "409 limit_reached")
		equal(t, "read", b.As(name, "GET", "/v1/orders/"+order.ID, "").Want(t, "200").Order(t), order)
		equal(t, "list", rig.Decode[rig.Page](t, b.As(name, "GET", "/v1/sales/s/orders", "")).Orders,
			[]rig.Order{order})

		b.As("eve", "GET", "/v1/orders/"+order.ID, "").Want(t, "404 order_not_found")
		b.As(name, "GET", "/v1/orders/"+order.ID[:len(order.ID)-16]+"0000000000000000", "").
			Want(t, "404 order_not_found")
		b.As(name, "GET", "/v1/orders/other"+order.ID, "").Want(t, "404 order_not_found")
	}
	first := a.Orders("s")[0]
	a.As("mallory", "POST", "/v1/orders/"+first.ID+"/cancel", "").Want(t, "404 order_not_found")
	equal(t, "list", a.As("mallory", "GET", "/v1/sales/s/orders", "").Body, `{"orders":[]}`+"\n")
	equal(t, "held", a.Item("s").Held, len(names))
}
