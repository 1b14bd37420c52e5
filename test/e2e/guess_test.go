package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

func guesses(result string) string { return `seckill_ledger_guesses_total{result="` + result + `"}` }

// sellUntilGuessing sells to one buyer after another until an order is stored on a guess, and returns that order.
func sellUntilGuessing(t *testing.T, in *rig.Instance) (order rig.Order) {
	t.Helper()
	before, sold := rig.Metric(guesses("right"), in), in.Item("s").Held
	// A scrape is slow, and a new run's first eight orders are no guesses.
	for n := sold; n <= sold+8 || rig.Metric(guesses("right"), in) == before; n++ {
		if n > sold+100 {
			t.Fatal("100 orders in a row brought no right guess")
		}
		order = in.Buy("s", buyer(n), "k", "").Want(t, "201").Order(t)
	}
	return order
}

func TestGuessKnowsEveryBuyerAndTheStock(t *testing.T) {
	t.Parallel()
	_, a, b := rig.Pair(t)
	a.CreateSale("s", 1000, noLimits)
	b.Buy("s", "elsewhere", "", "").Want(t, "201")
	sellUntilGuessing(t, a)
	a.Buy("s", "elsewhere", "", "").Want(t, "409 limit_reached")

	guessed := sellUntilGuessing(t, a)
	equal(t, "repeat", a.Buy("s", guessed.Buyer, "k", "").Want(t, "200").Order(t), guessed)

	a.Admin("POST", "/sales/s/restock", fmt.Sprintf(`{"quantity":%d}`, 100-a.Item("s").Available), "Idempotency-Key", "fewer").Want(t, "200")
	sellUntilGuessing(t, a)
	left := a.Item("s").Available
	equal(t, "answers", stream(150, 10, both(a, a), func(in *rig.Instance, i int) rig.Answer { return in.Buy("s", buyer(1000+i), "", "") }),
		counts{"201": left, "409 sold_out": 150 - left})
	a.Audit("s")
}

func TestWrongGuessStoresNothing(t *testing.T) {
	t.Parallel()
	type scene struct {
		*rig.Deployment
		a, b *rig.Instance
		last rig.Order // stored on a's guess
	}
	for name, test := range map[string]struct {
		meanwhile func(*testing.T, scene)
		want      string
	}{
		"the buyer has bought elsewhere": {func(t *testing.T, s scene) { s.b.Buy("s", "ann", "", "").Want(t, "201") }, "409 limit_reached"},
		"an order has been paid":         {func(t *testing.T, s scene) { s.b.Pay("p", s.last).Want(t, "200") }, "201"},
		"MySQL has lost our last order, and reached its version again": {func(_ *testing.T, s scene) {
			s.Exec("UPDATE orders SET buyer = 'ann', nonce = 'another!' WHERE buyer = ?", s.last.Buyer)
			s.Exec("UPDATE sales SET last_nonce = 'another!'")
		}, "409 limit_reached"},
		"the lock is slow to come": {func(t *testing.T, s scene) { time.AfterFunc(time.Second, lockSales(t, s.Deployment)) }, "201"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, a, b := rig.Pair(t)
			a.CreateSale("s", 1000, noLimits)
			test.meanwhile(t, scene{d, a, b, sellUntilGuessing(t, a)})
			wrong := rig.Metric(guesses("wrong"), a)
			a.Buy("s", "ann", "", "").Want(t, test.want)
			equal(t, "wrong guesses", rig.Metric(guesses("wrong"), a), wrong+1)
			awaitRows(t, time.Second, d, "SELECT COUNT(*) FROM orders WHERE buyer = 'ann'", 1)
			a.Audit("s")
		})
	}
}

func TestOrderStoredOnAGuessExpires(t *testing.T) {
	t.Parallel()
	a := rig.New(t).Start()
	a.CreateSale("s", 1000, noLimits, `"payment_window":"3s","payment_grace":"0s"`)
	sellUntilGuessing(t, a)
	awaitItem(t, 8*time.Second, a, "s", rig.Item{Stock: 1000, Available: 1000})
}

func TestGuessThatGetsTheLockAfterTheEndIsRefused(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	a, ends := d.Start(), time.Now().Add(5*time.Second)
	a.CreateSale("s", 1000, noLimits, `"ends_at":"`+ends.Format(time.RFC3339Nano)+`"`)
	sellUntilGuessing(t, a)
	time.AfterFunc(time.Until(ends), lockSales(t, d))
	time.Sleep(time.Until(ends) - 50*time.Millisecond) // so that the guess is not too old
	a.Buy("s", "ann", "", "").Want(t, "409 ended")
}

func TestP4RetryOfAGuessWhoseAnswerWasLost(t *testing.T) {
	t.Parallel()
	d := rig.New(t)
	link := servertest.Relayed(t, &d.DSN)
	a := d.Start()
	a.CreateSale("s", 1000, noLimits)
	sellUntilGuessing(t, a)
	lost := link.LoseAnswerTo("INSERT INTO orders")
	a.Buy("s", "ann", "k", "").Want(t, "503 unavailable")
	<-lost
	want := "200"
	if !slices.ContainsFunc(a.Orders("s"), func(o rig.Order) bool { return o.Buyer == "ann" }) {
		want = "201" // on a busy machine, the guess can reach MySQL too late to be stored
	}
	sellUntilGuessing(t, a)
	a.Buy("s", "ann", "k", "").Want(t, want)
	awaitRows(t, time.Second, d, "SELECT COUNT(*) FROM orders WHERE buyer = 'ann'", 1)
	a.Audit("s")
}

// Only a crowd that has one instance to itself, and does not pay, keeps the ledger guessing.
func TestRushOfGuessesSurvivesLostAnswersAndAKill(t *testing.T) {
	d := rig.New(t)
	link := servertest.Relayed(t, &d.DSN)
	a := d.Start()
	r := startRush(t, a, a)
	awaitGuess := func() {
		before := rig.Metric(guesses("right"), a)
		eventually(t, 10*time.Second, func() error {
			if rig.Metric(guesses("right"), a) == before {
				return errors.New("no order was stored on a guess")
			}
			return nil
		})
	}
	for range 5 {
		awaitGuess()
		<-link.LoseAnswerTo("ROW_COUNT()") // only a guess asks for it
	}
	awaitGuess()
	a.Kill()
	a = d.Start()
	r.instances[0].Store(a)
	r.instances[1].Store(a)
	awaitGuess()
	r.finish()
	if r.unknown["503 unavailable"] < 5 {
		t.Errorf("the lost answers met too few buyers: %v", r.unknown)
	}
}
