package flow

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/services/order/internal/observe/funnel"
	"github.com/seckill-go/seckill/services/order/internal/ordertest"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func newFlow(t *testing.T) (*Flow, *ordertest.Fixture) {
	db := ordertest.New(t)
	f := New(db.Ledger, servertest.Redis(t, servertest.RedisURL(t)), servertest.Namespace())
	t.Cleanup(f.Close)
	return f, db
}

func buy(ctx context.Context, f *Flow, saleID, buyer string) error {
	_, err := f.Buy(ctx, Caller{Buyer: buyer}, saleID, ordertest.Purchase(buyer))
	return err
}

func TestPurchasesPastTheBoundAreRefusedAndCounted(t *testing.T) {
	const room, excess = 50, 30
	f, db := newFlow(t)
	hot := db.Create("hot", sale.Edit{})
	db.Create("calm", sale.Edit{})
	v, err := f.view(t.Context(), "hot")
	servertest.Check(t, err)
	servertest.Check(t, v.underWay.Acquire(t.Context(), maxUnderWay-room))

	release := db.Lock("hot")
	waiting, leave := context.WithCancel(t.Context())
	defer leave()
	var crowd sync.WaitGroup
	answers := make(chan error, room+excess)
	for n := range room + excess {
		crowd.Go(func() { answers <- buy(waiting, f, "hot", fmt.Sprint(n)) })
	}
	for range excess {
		servertest.Equal(t, "an answer while the sale is held", <-answers, ErrOverloaded)
	}
	servertest.Check(t, buy(t.Context(), f, "calm", "ann"))
	servertest.Check(t, f.Funnel.Flush(t.Context()))
	live, err := f.Funnel.Read(t.Context(), hot)
	servertest.Check(t, err)
	servertest.Equal(t, "funnel", live.Funnel, funnel.Counts{funnel.Arrived: excess, funnel.Failed: excess})

	leave()
	crowd.Wait()
	for range room {
		if err := <-answers; !errors.Is(err, context.Canceled) {
			t.Fatalf("a caller who left got %v", err)
		}
	}
	if !v.underWay.TryAcquire(room) {
		t.Error("purchases whose callers have left still count")
	}
	v.underWay.Release(room)
	release()
	servertest.Check(t, buy(t.Context(), f, "hot", "ann"))
}

func TestOnlyBuyersWithNoOrderAreRefusedFromMemory(t *testing.T) {
	t.Parallel()
	f, db := newFlow(t)
	db.Create("s", sale.Edit{}, sale.Item{SKU: "x", Price: 1, Stock: 1})
	_, err := ordertest.Open(t, db.DSN).Apply(t.Context(), "s", ordertest.Purchase("ann"))
	servertest.Check(t, err)

	release := db.Lock("s")
	for _, loser := range []string{"bob", "cy"} {
		refusal, _ := errors.AsType[*sale.Refusal](buy(t.Context(), f, "s", loser))
		if refusal == nil || !refusal.MayReturn {
			t.Errorf("%s got %v", loser, refusal)
		}
	}
	time.AfterFunc(100*time.Millisecond, release)
	repeat, err := f.Buy(t.Context(), Caller{Buyer: "ann"}, "s", ordertest.Purchase("ann"))
	servertest.Check(t, err)
	servertest.Equal(t, "the winner's repeat", repeat.Repeat, true)
}

func TestCancelOfAMadeUpOrderTakesNoLock(t *testing.T) {
	t.Parallel()
	f, db := newFlow(t)
	db.Create("s", sale.Edit{})
	defer db.Lock("s")()
	_, err := f.Cancel(t.Context(), Caller{Buyer: "ann"}, sale.OrderID{Sale: "s", Seq: 1})
	servertest.Equal[error](t, "answer", err, sale.ErrOrderNotFound)
}
