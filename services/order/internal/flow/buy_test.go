package flow

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/migrations"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

func TestMain(m *testing.M) { servertest.Main(m) }

func TestSaleIsSwampedOnlyWhileItsPurchasesAreUnderWay(t *testing.T) {
	dsn, direct := servertest.Database(t)
	db, err := database.Open(dsn)
	servertest.Check(t, err)
	_, err = migrations.Order.Apply(t.Context(), db.DB)
	servertest.Check(t, err)
	l := ledger.New(db)
	defer l.Close()
	f := New(l, servertest.Redis(t, servertest.RedisURL(t)), servertest.Namespace())
	defer f.Close()
	for _, id := range []string{"hot", "calm"} {
		var draft sale.Draft
		servertest.Check(t, json.Unmarshal([]byte(`{"id":"`+id+`","currency":"USD","limits":[],"items":[{"sku":"x","price":1,"stock":1000000}]}`), &draft))
		_, err := f.CreateSale(t.Context(), draft)
		servertest.Check(t, err)
	}
	buy := func(ctx context.Context, saleID, buyer string) error {
		_, _, err := f.Buy(ctx, Caller{Buyer: buyer}, saleID, sale.Buy{Buyer: buyer, Quantity: 1, Nonce: sale.NewNonce()})
		return err
	}

	lock, err := direct.BeginTx(t.Context(), nil)
	servertest.Check(t, err)
	_, err = lock.ExecContext(t.Context(), "SELECT id FROM sales WHERE id = 'hot' FOR UPDATE")
	servertest.Check(t, err)
	var crowd sync.WaitGroup
	waiting, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	for n := range maxUnderWay {
		crowd.Go(func() {
			for waiting.Err() == nil { // a batch fails when its wait for the lock runs out
				_ = buy(waiting, "hot", strconv.Itoa(n))
			}
		})
	}
	servertest.Eventually(t, 30*time.Second, func() error {
		if !f.Swamped("hot") {
			return errors.New("the sale takes more purchases")
		}
		return nil
	})
	servertest.Check(t, buy(t.Context(), "calm", "ann"))
	if f.Swamped("calm") {
		t.Error("another sale is swamped too")
	}

	giveUp()
	crowd.Wait()
	if v, _ := f.views.GetIfPresent("hot"); v.underWay.Load() != 0 {
		t.Errorf("%d purchases whose callers have left still count", v.underWay.Load())
	}
	servertest.Check(t, lock.Commit())
	servertest.Check(t, buy(t.Context(), "hot", "ann"))
}
