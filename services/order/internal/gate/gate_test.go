package gate

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func TestMain(m *testing.M) { servertest.Main(m) }

// pair is the gates of two instances.
func pair(t *testing.T) (a, b *Gate) {
	t.Parallel()
	client, namespace := servertest.Redis(t, servertest.RedisURL(t)), servertest.Namespace()
	a, b = New(client, namespace), New(client, namespace)
	t.Cleanup(a.Close)
	t.Cleanup(b.Close)
	return a, b
}

func saleAt(version, available int64) *sale.Sale {
	return &sale.Sale{ID: "s", Number: 1, Version: version, Items: []sale.Item{{SKU: "x", Stock: available}}}
}

func enter(t *testing.T, g *Gate, s *sale.Sale, buyer string, quantity int64, want Verdict) Ticket {
	t.Helper()
	ticket, err := g.Enter(t.Context(), Request{Sale: s, Buyer: buyer, SKU: "x", Quantity: quantity})
	servertest.Check(t, err)
	servertest.Equal(t, buyer, ticket.Verdict, want)
	return ticket
}

// settle gives a ticket back, and waits until Redis knows.
func settle(g *Gate, ticket Ticket, after *sale.Sale) {
	ticket.Done(after)
	g.settling.Wait()
}

func TestCrowdGetsAsManyTicketsAsThereAreUnits(t *testing.T) {
	a, b := pair(t)
	var through atomic.Int64
	servertest.Race(300, func(i int) {
		request := Request{Sale: saleAt(1, 7), Buyer: fmt.Sprint(i), SKU: "x", Quantity: 1}
		if ticket, err := []*Gate{a, b}[i%2].Enter(t.Context(), request); err != nil {
			t.Error(err)
		} else if ticket.Verdict == Go {
			through.Add(1)
		}
	})
	servertest.Equal(t, "tickets", through.Load(), 7)
}

func TestBuyerPassesOneAtATime(t *testing.T) {
	a, b := pair(t)
	s := saleAt(1, 9)
	first := enter(t, a, s, "ann", 1, Go)
	enter(t, b, s, "ann", 1, WaitForBuyer)
	enter(t, b, s, "ann ", 1, Go)
	settle(a, first, nil)
	enter(t, b, s, "ann", 1, Go)
}

func TestNewestFigureCounts(t *testing.T) {
	a, b := pair(t)
	stale := saleAt(1, 1)
	settle(a, enter(t, a, stale, "refused", 1, Go), stale)
	settle(a, enter(t, a, stale, "winner", 1, Go), saleAt(2, 0))
	enter(t, b, stale, "late", 1, WaitForStock)
	enter(t, b, stale, "repeating", 0, Go)
	enter(t, b, saleAt(3, 1), "after a cancel", 1, Go)
}

func TestClaimOfADeadInstanceLapses(t *testing.T) {
	a, b := pair(t)
	s := saleAt(1, 1)
	dead := enter(t, a, s, "ann", 1, Go)
	enter(t, b, s, "bob", 1, WaitForStock)
	servertest.Eventually(t, lease+time.Second, func() error {
		ticket, err := b.Enter(t.Context(), Request{Sale: s, Buyer: "ann", SKU: "x", Quantity: 1})
		if err == nil && ticket.Verdict != Go {
			return fmt.Errorf("the gate says %v", ticket.Verdict)
		}
		return err
	})
	settle(a, dead, nil) // it was only frozen, and must not free the lock that ann has now
	enter(t, a, s, "ann", 0, WaitForBuyer)
}

func TestNewSaleOfAnOldIDHasItsOwnKeys(t *testing.T) {
	a, _ := pair(t)
	enter(t, a, saleAt(9, 1), "ann", 1, Go)
	second := saleAt(1, 1)
	second.Number = 2
	enter(t, a, second, "ann", 1, Go)
}
