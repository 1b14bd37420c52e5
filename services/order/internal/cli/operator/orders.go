package operator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/pkg/client"
)

type aboutOrder struct {
	Connection
	Order string `arg:"" help:"The order's id."`
}

type (
	orderShow   struct{ aboutOrder }
	orderCancel struct{ aboutOrder }
)

func (c orderShow) Run(ctx context.Context, out program.Output) error {
	return c.show(ctx, out, client.Admin.Order)
}

func (c orderCancel) Run(ctx context.Context, out program.Output) error {
	return c.show(ctx, out, client.Admin.Cancel)
}

func (c aboutOrder) show(
	ctx context.Context, out program.Output, call func(client.Admin, context.Context, string) (client.Order, error),
) error {
	return c.with(func(admin client.Admin) error {
		o, err := call(admin, ctx, strings.TrimSpace(c.Order))
		if err != nil {
			return err
		}
		var t table
		t.add("id", o.ID)
		t.add("status", o.Status)
		t.add("buyer", o.Buyer)
		t.add("sku", o.SKU)
		t.add("quantity", o.Quantity)
		t.add("amount", money(o.Amount, o.Currency))
		t.add("created_at", when(o.CreatedAt))
		t.add("expires_at", when(o.ExpiresAt))
		if o.Status == "paid" {
			t.add("paid_at", when(o.PaidAt))
			t.add("payment_id", o.PaymentID)
		}
		for _, name := range slices.Sorted(maps.Keys(o.Metadata)) {
			t.add("metadata."+name, o.Metadata[name])
		}
		return out.Print(o, t.String())
	})
}

type orderFilter struct {
	Status string `env:"-" enum:",pending,paid,cancelled,expired" default:"" help:"Only orders that are pending, paid, cancelled or expired."`
	Buyer  string `env:"-" help:"Only this buyer's."`
}

type firstRows struct {
	Limit int `env:"-" default:"100" help:"The most to list, or 0 for all."`
}

type orderList struct {
	aboutSale
	orderFilter
	firstRows
}

func (c orderList) Run(ctx context.Context, out program.Output) error {
	return c.with(func(admin client.Admin) error {
		orders, more, err := collect(admin.Orders(ctx, c.Sale, client.OrderFilter(c.orderFilter)), c.Limit)
		if err != nil {
			return err
		}
		t := table{{"ID", "STATUS", "CREATED", "AMOUNT", "QUANTITY", "SKU", "BUYER"}}
		for _, o := range orders {
			t.add(o.ID, o.Status, when(o.CreatedAt), money(o.Amount, o.Currency), o.Quantity, o.SKU, o.Buyer)
		}
		return out.Print(struct {
			Orders []client.Order `json:"orders"`
			More   bool           `json:"more,omitzero"`
		}{orders, more}, t.or("There are no such orders.")+cutShort(more))
	})
}

type refundsList struct {
	Connection
	Sale string `env:"-" help:"Only this sale's. Without it, drills are left out."`
	CSV  bool   `name:"csv" env:"-" help:"Write them as CSV."`
	destination
}

func (c refundsList) Run(ctx context.Context, out program.Output) error {
	if out.JSON && (c.CSV || c.Output != "") {
		return program.Usage(errors.New("--json cannot go with --csv or --output"))
	}
	return c.with(func(admin client.Admin) error {
		if c.CSV || c.Output != "" {
			return c.write(func(w io.Writer) error { return admin.ExportRefunds(ctx, w, c.Sale) })
		}
		refunds, _, err := collect(admin.Refunds(ctx, c.Sale), 0)
		if err != nil {
			return err
		}
		return printRefunds(out, refunds, "")
	})
}

func printRefunds(out program.Output, refunds []client.Refund, heading string) error {
	t := table{{"PAYMENT", "AMOUNT", "REASON", "RECEIVED", "ORDER"}}
	for _, r := range refunds {
		t.add(r.PaymentID, money(r.Amount, r.Currency), r.Reason, when(r.ReceivedAt), r.OrderID)
	}
	return out.Print(struct {
		Refunds []client.Refund `json:"refunds"`
	}{refunds}, heading+t.or("No refunds are due."))
}

type refundsDone struct {
	Connection
	Payments []string `arg:"" name:"payment" help:"The ids of the payments that you refunded."`
}

func (c refundsDone) Run(ctx context.Context, out program.Output) error {
	return c.with(func(admin client.Admin) (err error) {
		done := make([]client.Refund, len(c.Payments))
		for i, id := range c.Payments {
			if done[i], err = admin.MarkRefunded(ctx, id); err != nil {
				if refusal, ok := errors.AsType[*client.Error](err); ok && len(c.Payments) > 1 {
					refusal.Detail = fmt.Sprintf("stopped at %q, with the %d before it done. %s", id, i, refusal.Detail)
				}
				return err
			}
		}
		return printRefunds(out, done, "Marked as refunded:\n")
	})
}
