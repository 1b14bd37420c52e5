package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/seckill-go/seckill/test/rig"
)

// awaitExpiry fails if an order expires before due, or over 5 s after.
func awaitExpiry(t *testing.T, in *rig.Instance, order rig.Order, due time.Time) {
	t.Helper()
	eventually(t, time.Until(due)+5*time.Second, func() error {
		if status := in.Admin("GET", "/orders/"+order.ID, "").Order(t).Status; status != "expired" {
			return fmt.Errorf("order %s is %s", order.ID, status)
		}
		return nil
	})
	if early := time.Until(due); early > 0 {
		t.Errorf("order %s expired %v early", order.ID, early)
	}
}

func TestP5RabbitMQExpiresOrdersAfterTheGrace(t *testing.T) {
	d, a, b := rig.Pair(t)
	a.CreateSale("long", 1)
	a.CreateSale("s", 30, `"payment_window":"1500ms","payment_grace":"1s"`)
	a.Buy("long", "ann", "", "").Want(t, "201") // a long delay is ahead in the broker
	answers := race(30, both(a, b), func(in *rig.Instance, i int) rig.Answer { return in.Buy("s", buyer(i), "", "") })
	for _, order := range a.Orders("s") {
		equal(t, "window", order.ExpiresAt.Sub(order.CreatedAt), 1500*time.Millisecond)
		awaitExpiry(t, b, order, order.ExpiresAt.Add(time.Second))
	}
	awaitMetric(t, time.Second, expiriesBy("rabbitmq"), float64(tally(answers)["201"]), a, b)
	equal(t, "expired by the sweeper", rig.Metric(expiriesBy("sweeper"), a, b), 0)
	equal(t, "item", a.Item("s"), rig.Item{Stock: 30, Available: 30})
	awaitRows(t, 2*time.Second, d,
		"SELECT COUNT(*) FROM outbox_timers WHERE sale_number = 2 OR publish_at IS NOT NULL", 0)
	a.Audit("s")
}

func TestSweeperExpiresWhatRabbitMQLost(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	d.Exec("CREATE TRIGGER lose BEFORE INSERT ON outbox_timers FOR EACH ROW SET NEW.publish_at = NULL")
	a := d.Start()
	a.CreateSale("s", 1, quickExpiry)
	order := a.Buy("s", "ann", "", "").Order(t)
	awaitExpiry(t, a, order, order.ExpiresAt)
	awaitMetric(t, time.Second, expiriesBy("sweeper"), 1, a)
}

func TestCancelsAndExpiryReturnAUnitOnce(t *testing.T) {
	t.Parallel()
	d, a, b := rig.Pair(t)
	heard := d.Subscribe()
	a.CreateSale("s", 5, quickExpiry, noLimits)
	order := a.Buy("s", "ann", "", "").Order(t)
	time.Sleep(time.Until(order.ExpiresAt.Add(100 * time.Millisecond))) // about when its timer fires
	answers := tally(race(12, both(a, b), func(in *rig.Instance, i int) rig.Answer {
		if i%4 < 2 {
			return in.Cancel(order)
		}
		return in.Admin("POST", "/orders/"+order.ID+"/cancel", "")
	}))
	want := map[string]string{"cancelled": "200", "expired": "409 order_not_pending"}[a.Orders("s")[0].Status]
	equal(t, "answers", answers, counts{want: 12})
	equal(t, "event ids", len(distinct(t, awaitEvents(t, d, heard, 1))), 1)
	equal(t, "item", a.Item("s"), rig.Item{Stock: 5, Available: 5})
	a.Audit("s")
}

func TestOneDamagedOrderStopsNoOtherFromExpiring(t *testing.T) {
	for name, damage := range map[string]struct{ statement, kind string }{
		"unknown sku":    {"UPDATE orders SET sku = 'gone' WHERE seq = 40", "damaged_order"},
		"wrong quantity": {"UPDATE orders SET quantity = 50 WHERE seq = 40", "damaged_order"},
		"refused by MySQL": {
			"ALTER TABLE orders ADD CONSTRAINT stuck CHECK (seq <> 40 OR status = 'pending')", "overdue",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, a, b := rig.Pair(t)
			a.CreateSale("s", 100, `"payment_window":"4s","payment_grace":"0s"`)
			race(100, both(a, b), func(in *rig.Instance, i int) rig.Answer { return in.Buy("s", buyer(i), "", "") })
			d.Exec(damage.statement)
			awaitItem(t, 9*time.Second, a, "s", rig.Item{Stock: 100, Available: 99, Held: 1})
			eventually(t, 7*time.Second, func() error {
				answer := b.Admin("GET", "/sales/s/audit", "")
				for _, problem := range rig.Decode[rig.Audit](t, answer).Problems {
					if problem.Kind == damage.kind && strings.HasPrefix(problem.OrderID, "s.40.") {
						return nil
					}
				}
				return fmt.Errorf("the audit does not name the order: %s", answer.Body)
			})
		})
	}
}

func TestExtendMovesPendingDeadlinesOnly(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 3, `"payment_window":"2s","payment_grace":"0s"`)
	moved, cancelled := a.Buy("s", "ann", "", "").Order(t), a.Cancel(a.Buy("s", "bob", "", "").Order(t)).Order(t)
	a.Admin("POST", "/sales/s/extend", `{"by":"2s"}`, "Idempotency-Key", "k").Want(t, "200")
	b.Admin("POST", "/sales/s/extend", `{"by":"2s"}`, "Idempotency-Key", "k").Want(t, "200")
	later := a.Buy("s", "cat", "", "").Order(t)
	equal(t, "a later order's window", later.ExpiresAt.Sub(later.CreatedAt), 2*time.Second)

	moved.ExpiresAt = moved.ExpiresAt.Add(2 * time.Second)
	equal(t, "orders", b.Orders("s"), []rig.Order{moved, cancelled, later})
	awaitExpiry(t, b, moved, moved.ExpiresAt)
	equal(t, "deadline once expired", b.Orders("s")[0].ExpiresAt, moved.ExpiresAt)
	a.Audit("s")
}

func TestExpiryWaitsOneGraceAfterAnOutage(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a := d.Start()
	a.CreateSale("s", 2, `"payment_window":"1s","payment_grace":"4s"`)
	retried, unpaid := a.Buy("s", "ann", "", "").Order(t), a.Buy("s", "bob", "", "").Order(t)
	a.Kill()
	time.Sleep(7500 * time.Millisecond) // the outage, which outlasts deadline, grace and the sweeper's lag

	resumed := time.Now()
	a, b := d.Start(), d.Start()
	time.Sleep(time.Until(resumed.Add(2 * time.Second))) // the provider's next retry
	equal(t, "payment", payment(t, b.Pay("p", retried)), paid)
	awaitExpiry(t, a, unpaid, resumed.Add(4*time.Second))
	a.Audit("s")
}
