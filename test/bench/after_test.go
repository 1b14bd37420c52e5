package bench

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

// awaitCount waits until a query of one number gives want. It asks seldom, so as to take little of the machine.
func awaitCount(b *testing.B, d *rig.Deployment, query string, want int) {
	b.Helper()
	servertest.Eventually(b, 3*time.Minute, func() error {
		var got int
		if err := d.DB.QueryRowContext(b.Context(), query).Scan(&got); err != nil || got != want {
			time.Sleep(200 * time.Millisecond)
			return fmt.Errorf("%s gave %d, want %d: %w", query, got, want, err)
		}
		return nil
	})
}

// BenchmarkAfterThePurchase reads orders, pays half with their events only queued, and the rest with dispatch at work.
func BenchmarkAfterThePurchase(b *testing.B) {
	const count = 100_000
	d := rig.New(b)
	in, hot := openSale(b, d)
	inTurns(b, 0, 1, 2*count, hot)
	orders := in.Orders("hot")
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(orders), func(i, j int) { orders[i], orders[j] = orders[j], orders[i] })
	againstYardstick(b, "A buyer's read of an order", 15, 0, count/4, func(n int) string {
		return request("GET", "/v1/orders/"+orders[n].ID, n, "", "Authorization", "Bearer "+rig.Token(orders[n].Buyer))
	}, to(in.URL, http.StatusOK))

	// In one go, so that the relay of events cannot catch up during the yardstick's turn.
	notices, yardstick := gather(0, count, paying(orders)), startYardstick(b)
	empty := notices.send(b, yardstick)
	share(b, "Payments", notices.send(b, to(in.URL, http.StatusOK)).perSecond(), empty.perSecond(), "the yardstick", 8)

	d.StartDispatch()
	awaitCount(b, d, "SELECT COUNT(*) FROM shipments", count)
	notices = gather(count, count, paying(orders))
	empty = notices.send(b, yardstick)
	shipping := timed(func() {
		notices.send(b, to(in.URL, http.StatusOK))
		awaitCount(b, d, "SELECT COUNT(*) FROM shipments", 2*count)
	})
	empty.add(notices.send(b, yardstick))
	share(b, "Payment to shipment, until the last of 100,000",
		count/shipping.Seconds(), empty.perSecond(), "the yardstick", 3)
}

// BenchmarkExpiry leaves 100,000 orders unpaid, which fall due as fast as they were bought.
func BenchmarkExpiry(b *testing.B) {
	const count = 100_000
	d := rig.New(b)
	in, hot := openSale(b, d)
	in.Admin("PATCH", "/sales/hot", `{"payment_window":"10s","payment_grace":"1s"}`).Want(b, "200")
	inTurns(b, 0, 1, count, hot)
	awaitCount(b, d, "SELECT COUNT(*) FROM outbox_timers", 0)
	awaitCount(b, d, "SELECT COUNT(*) FROM orders WHERE status = 'expired'", count)
	var latest time.Duration
	check(b, d.DB.QueryRowContext(b.Context(),
		"SELECT 1000 * MAX(TIMESTAMPDIFF(MICROSECOND, expires_at, ended_at) - grace_us) FROM orders").Scan(&latest))
	row(b, "100,000 orders left unpaid", "5 s", latest < 5*time.Second,
		"none expired more than %v late", latest.Round(time.Millisecond))
}
