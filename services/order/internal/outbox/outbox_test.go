package outbox

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/seckill-go/seckill/internal/events"
	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/services/order/internal/ordertest"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestRelaysNeedNoSalesLockAndTellWhatHappenedThen(t *testing.T) {
	db, log := ordertest.New(t), slog.New(slog.DiscardHandler)
	broker, err := mq.New(servertest.RabbitMQURL(t), servertest.Namespace(), log, events.Dispatch)
	servertest.Check(t, err)
	defer broker.Close()
	db.Create("s", sale.Edit{})
	db.Must("s", ordertest.Payment("p", db.Must("s", ordertest.Purchase("ann")).Order))
	db.Exec("UPDATE orders SET status = 'cancelled'") // as if more had happened before the relay came
	defer db.Lock("s")()

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	box, heard := Outbox{db.Ledger, broker}, make(chan string, 10)
	running.Go(func() { box.RelayEvents(ctx, log) })
	running.Go(func() { box.RelayTimers(ctx, log) })
	running.Go(func() {
		broker.Consume(ctx, events.Dispatch.Queue, func(_ context.Context, body []byte) error {
			heard <- string(body)
			return nil
		})
	})
	select {
	case body := <-heard:
		servertest.Contains(t, body, `"type":"order.paid"`, `"sale":"s"`, `"status":"paid"`, `"payment_id":"p"`)
	case <-time.After(20 * time.Second):
		t.Fatal("no event came")
	}
	servertest.Eventually(t, 20*time.Second, func() error {
		if events, timers, err := box.Ages(ctx); err != nil || events+timers > 0 {
			return fmt.Errorf("events have waited %v and timers %v: %w", events, timers, err)
		}
		return nil
	})
}

func TestTimersAreBundledBySaleAndTime(t *testing.T) {
	timer := func(saleNumber, firstSeq int64, due time.Duration) Bundle {
		at := time.Unix(0, 0).Add(due * time.Millisecond)
		return Bundle{SaleNumber: saleNumber, FirstSeqs: []int64{firstSeq}, firstDue: at, lastDue: at}
	}
	var got []string
	for _, b := range bundle([]Bundle{timer(1, 3, 101), timer(2, 1, 0), timer(1, 2, 100), timer(1, 1, 0)}) {
		got = append(got, fmt.Sprint(b.SaleNumber, b.FirstSeqs, b.lastDue.UnixMilli()))
	}
	servertest.Equal(t, "bundles", got, []string{"1 [1 2] 100", "1 [3] 101", "2 [1] 0"})
}
