package e2e

import (
	"errors"
	"iter"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
	"github.com/seckill-go/seckill/test/rig"
)

// must unwraps a call that has to succeed.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func collect[T any](t *testing.T, rows iter.Seq2[T, error]) (all []T) {
	for row, err := range rows {
		all = append(all, must(row, err)(t))
	}
	return all
}

func TestClientRunsASale(t *testing.T) {
	in, ctx := rig.New(t).Start(), t.Context()
	link := servertest.Relayed(t, &in.URL)
	admin := client.NewAdmin(in.AdminURL+"/", rig.AdminToken, client.Options{})
	shop := client.NewPublic(in.URL, client.Options{})
	ann := shop.As(rig.Token("ann"))

	created := must(admin.CreateSale(ctx,
		client.NewSale{ID: "s", Currency: "USD", Items: []client.NewItem{{SKU: "x", Price: 100, Stock: 1}},
			Terms: client.Terms{
				PerBuyerLimit: 5, PaymentGrace: new(client.Duration(0)),
				EndsAt: &client.End{At: time.Now().Add(time.Hour)},
			}}))(t)
	equal(t, "terms", []any{created.PaymentWindow, created.PaymentGrace, len(created.Limits)},
		[]any{client.Duration(15 * time.Minute), client.Duration(0), 6})
	edited := must(admin.EditSale(ctx, "s", client.Terms{EndsAt: &client.End{}, Limits: []client.Limit{}}))(t)
	equal(t, "edited", []any{edited.EndsAt, edited.Limits, edited.PerBuyerLimit},
		[]any{time.Time{}, []client.Limit{}, 5})
	equal(t, "lists", len(must(shop.Sales(ctx))(t))+len(must(admin.Sales(ctx))(t)), 2)
	equal(t, "state", must(shop.Sale(ctx, "s"))(t).State, "open")

	lost := link.LoseAnswerTo("POST")
	order := must(ann.Buy(ctx, "s", client.Purchase{Metadata: map[string]string{"address": "7"}}))(t)
	<-lost
	equal(t, "orders", must(ann.Orders(ctx, "s"))(t), []client.Order{order})
	_, err := ann.Buy(ctx, "s", client.Purchase{})
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Code != "sold_out" || !refusal.MayReturn {
		t.Errorf("got %v", err)
	}

	must(admin.Extend(ctx, "s", time.Hour, ""))(t)
	equal(t, "deadline", must(ann.Order(ctx, order.ID))(t).ExpiresAt, order.ExpiresAt.Add(time.Hour))
	equal(t, "payment", must(shop.Pay(ctx, rig.PaymentSecret,
		client.Payment{PaymentID: "p", OrderID: order.ID, Amount: 100, Currency: "USD"}))(t).Result, "paid")
	twice := client.Payment{PaymentID: "..", OrderID: order.ID, Amount: 100, Currency: "USD"}
	equal(t, "payment", must(shop.Pay(ctx, rig.PaymentSecret, twice))(t).Reason, "already_paid")
	equal(t, "refund", collect(t, admin.Refunds(ctx, "s"))[0].Payment, twice)
	must(admin.MarkRefunded(ctx, ".."))(t)
	equal(t, "refunds", len(collect(t, admin.Refunds(ctx, ""))), 0)

	must(admin.Restock(ctx, "s", "x", 1100, ""))(t)
	equal(t, "cancelled",
		must(ann.Cancel(ctx, must(ann.Buy(ctx, "s", client.Purchase{}))(t).ID))(t).Status, "cancelled")
	_, err = admin.Cancel(ctx, must(admin.Order(ctx, order.ID))(t).ID)
	equal(t, "code", client.Code(err), "order_not_pending")
	stream(1001, 16, both(in, in), func(in *rig.Instance, i int) rig.Answer { return in.Buy("s", buyer(i), "", "") })
	equal(t, "two pages", len(collect(t, admin.Orders(ctx, "s", client.OrderFilter{Status: "pending"}))), 1001)
	equal(t, "held", must(admin.Sale(ctx, "s"))(t).Items[0].Held, 1001)
	equal(t, "audit", must(admin.Audit(ctx, "s"))(t).OK, true)
}
