package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/ordertest"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func TestMain(m *testing.M) { servertest.Main(m) }

var (
	check    = servertest.Check
	purchase = ordertest.Purchase
)

func TestSaleAndOrdersReadBackAsTheyWereDecided(t *testing.T) {
	t.Parallel()
	f := ordertest.New(t)
	f.Create("s", sale.Edit{Name: new("秒杀 🎉"), EndsAt: new(f.Now().Add(time.Hour))},
		sale.Item{SKU: "x", Price: 100, Stock: 9}, sale.Item{SKU: "free", Stock: 9})
	odd := purchase("\xff'\\ ")
	odd.Metadata = []byte(`{"a":"?"}`)
	paid, cancelled := f.Must("s", purchase("bob")).Order, f.Must("s", purchase("cy")).Order
	f.Must("s", sale.Extend{Key: "more", By: time.Minute})
	f.Must("s", ordertest.Payment("p", paid))
	orders := []*sale.Order{
		f.Must("s", odd).Order,
		f.Must("s", sale.Buy{Buyer: "dee", SKU: "free", Quantity: 1}).Order,
		f.Must("s", sale.Cancel{Order: cancelled.ID, By: sale.ByStaff}).Order,
	}
	limits := []sale.Limit{
		{Level: "ip", Algorithm: "a", Limit: 1, Window: time.Hour, Burst: 2, Route: "buy", Shadow: true},
	}
	decided := f.Must("s", sale.Edit{Limits: &limits}).After.Sale

	other := ordertest.Open(t, f.DSN)
	snapshot, err := other.Snapshot(t.Context(), "s")
	check(t, err)
	servertest.Equal(t, "sale", snapshot.Sale, decided)
	for _, order := range orders {
		stored, err := other.Order(t.Context(), order.ID)
		check(t, err)
		servertest.Equal(t, "order", stored, order)
	}
	servertest.Equal(t, "who ended them", f.Value("SELECT GROUP_CONCAT(ended_by ORDER BY seq) FROM orders"),
		"payment,staff,,buyer")
}

func TestTermsAreReadOnlyWhenTheyHaveChanged(t *testing.T) {
	t.Parallel()
	f := ordertest.New(t)
	f.Create("s", sale.Edit{})
	f.Must("s", purchase("ann"))

	f.Exec("RENAME TABLE sale_terms TO hidden")
	f.Must("s", purchase("bob"))
	snapshot, err := f.Snapshot(t.Context(), "s")
	check(t, err)
	servertest.Equal(t, "held", snapshot.Sale.Items[0].Held, 2)
	f.Exec("RENAME TABLE hidden TO sale_terms")

	_, err = ordertest.Open(t, f.DSN).Apply(t.Context(), "s", sale.Edit{Paused: new(true)})
	check(t, err)
	if _, err := f.Apply(t.Context(), "s", purchase("cy")); !strings.Contains(fmt.Sprint(err), "paused") {
		t.Errorf("after a pause on another instance: %v", err)
	}
}

func TestOrderRewritesLittleOfALargeSale(t *testing.T) {
	t.Parallel()
	f := ordertest.New(t)
	items := []sale.Item{{SKU: "x", Price: 1, Stock: 1e12}}
	for i := range 199 {
		items = append(items, sale.Item{SKU: fmt.Sprint(i), Name: strings.Repeat("n", 255), Price: 1, Stock: 1e12})
	}
	f.Create("s", sale.Edit{}, items...)
	f.Exec("CREATE TRIGGER never BEFORE UPDATE ON sale_terms FOR EACH ROW SIGNAL SQLSTATE '45000'")
	f.Must("s", ordertest.Payment("p", f.Must("s", purchase("ann")).Order))
	servertest.Equal(t, "bytes of counters", f.Value("SELECT LENGTH(held) + LENGTH(sold) FROM sales"), "802")
}

func TestOrdersOutliveAPriceChange(t *testing.T) {
	t.Parallel()
	f := ordertest.New(t)
	f.Create("s", sale.Edit{})
	toPay, toExpire := f.Must("s", purchase("ann")).Order, f.Must("s", purchase("bob")).Order
	f.Exec(`UPDATE sale_terms SET items = REPLACE(items, '"price":100', '"price":250')`)
	f.Exec(`UPDATE sales SET terms_stamp = 0`)
	f.Exec(`UPDATE orders SET expires_at = '2001-01-01'`)

	servertest.Equal(t, "new amount", f.Must("s", purchase("cy")).Order.Amount, 250)
	servertest.Equal(t, "refund's reason", f.Must("s", ordertest.Payment("p", toPay)).Payment.Reason, "")
	servertest.Equal(t, "expired", len(f.Must("s", sale.Expire{Seqs: []int64{toExpire.ID.Seq}}).Expiry.Lateness), 1)
}

func TestNewSaleOfAnOldIDInheritsNothing(t *testing.T) {
	t.Parallel()
	f := ordertest.New(t)
	first := f.Create("s", sale.Edit{})
	old := f.Must("s", purchase("ann")).Order
	f.Must("s", sale.Restock{Key: "k", Quantity: 1})
	f.Exec("DELETE FROM sales")

	if second := f.Create("s", sale.Edit{Name: new("Second")}); second.Number <= first.Number {
		t.Errorf("the numbers are %d and %d", first.Number, second.Number)
	}
	bought := f.Must("s", purchase("ann"))
	servertest.Equal(t, "name", bought.After.Sale.Name, "Second")
	servertest.Equal(t, "repeats", bought.Repeat || f.Must("s", sale.Restock{Key: "k", Quantity: 1}).Repeat, false)
	servertest.Equal(t, "payment", f.Must("s", ordertest.Payment("p", old)).Payment.Reason, sale.UnknownOrder)
}

func TestOutboxRowsNameTheirType(t *testing.T) {
	t.Parallel()
	f := ordertest.New(t)
	f.Create("s", sale.Edit{})
	ann, bob := f.Must("s", purchase("ann")).Order, f.Must("s", purchase("bob")).Order
	f.Must("s", ordertest.Payment("p", ann))
	f.Must("s", sale.Cancel{Order: bob.ID, By: sale.ByStaff})
	f.Must("s", ordertest.Payment("q", bob))
	f.Must("", sale.Pay{ID: "r", OrderID: "nobody's"})
	servertest.Equal(t, "rows",
		f.Value("SELECT GROUP_CONCAT(sale_number, ' ', type, seqs, payments ORDER BY number) FROM outbox_events"),
		`1 order.paid[1][],1 order.cancelled[2][],1 payment.refund_due[]["q"],0 payment.refund_due[]["r"]`)
}

func TestOneBadPurchaseFailsAlone(t *testing.T) {
	t.Parallel()
	f := ordertest.New(t)
	f.Create("s", sale.Edit{})
	f.Exec("ALTER TABLE orders ADD CONSTRAINT cursed CHECK (buyer <> '7')")
	time.AfterFunc(200*time.Millisecond, f.Lock("s")) // so that they share a batch
	servertest.Race(40, func(i int) {
		_, err := f.Apply(t.Context(), "s", purchase(fmt.Sprint(i)))
		if (i == 7) != (err != nil) || i == 7 && !errors.Is(err, database.ErrRejected) {
			t.Errorf("buyer %d got %v", i, err)
		}
	})
	servertest.Equal(t, "orders, and the counters",
		f.Value("SELECT CONCAT(COUNT(*), MAX(held)) FROM orders, sales"), "39[39]")
}

func TestCallerWhoLeavesWhileTheLockIsAwaitedGetsNoOrder(t *testing.T) {
	t.Parallel()
	f := ordertest.New(t)
	f.Create("s", sale.Edit{})
	release := f.Lock("s")
	ctx, leave := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer leave()
	if _, err := f.Apply(ctx, "s", purchase("ann")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the caller who left got %v", err)
	}
	release()
	servertest.Equal(t, "the next order's sequence", f.Must("s", purchase("bob")).Order.ID.Seq, 1)
}

func TestRetryAfterALostAnswerFindsItsOrder(t *testing.T) {
	t.Parallel()
	f := ordertest.New(t)
	f.Create("s", sale.Edit{})
	link := servertest.Relayed(t, &f.DSN)
	lost := link.LoseAnswerTo("INSERT INTO orders")
	if _, err := ordertest.Open(t, f.DSN).Apply(t.Context(), "s", purchase("ann")); err == nil {
		t.Fatal("a commit whose answer was lost was called a success")
	}
	<-lost
	servertest.Equal(t, "repeat", f.Must("s", purchase("ann")).Repeat, true)
}

func TestChangeIsLoggedWithItsCommandOrNotAtAll(t *testing.T) {
	t.Parallel()
	f := ordertest.New(t)
	f.Create("s", sale.Edit{})
	restock := func(key string, quantity int64, describe func(ledger.Result) ledger.Change) error {
		_, err := f.ApplyAndLog(t.Context(), "s", sale.Restock{Key: key, Quantity: quantity}, describe)
		return err
	}
	describe := func(ledger.Result) ledger.Change { return ledger.Change{Action: "restock", Content: []byte("{}")} }
	if err := restock("k", 5, func(ledger.Result) ledger.Change { panic("a bug") }); !errors.Is(err, batch.ErrPanic) {
		t.Errorf("a panic gave %v", err)
	}
	check(t, restock("k", 1, describe))
	check(t, restock("k", 1, describe))
	if restock("l", 0, describe) == nil {
		t.Error("a restock of nothing passed")
	}
	servertest.Equal(t, "entries", f.Value("SELECT COUNT(*) FROM changes WHERE action = 'restock'"), "1")
}

func TestWalkMeetsEveryOrderOnce(t *testing.T) {
	t.Parallel()
	const count = 4000 // two pages exactly
	f := ordertest.New(t)
	f.Create("s", sale.Edit{})
	servertest.Race(count, func(i int) { f.Must("s", purchase(fmt.Sprint(i))) })
	var last int64
	check(t, ledger.Walk(t.Context(), f.Ledger, f.DB, ledger.OrderQuery{Sale: "s"}, func(page []*sale.Order) error {
		for _, order := range page {
			if last++; order.ID.Seq != last {
				return fmt.Errorf("order %d came in place of %d", order.ID.Seq, last)
			}
		}
		return nil
	}))
	servertest.Equal(t, "orders", last, count)
}
