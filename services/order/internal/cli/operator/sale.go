package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/internal/timetext"
	"github.com/seckill-go/seckill/pkg/client"
)

// aboutSale is a command whose first argument is a sale.
type aboutSale struct {
	Connection
	Sale string `arg:"" help:"The sale's id."`
}

type saleList struct{ Connection }

func (c saleList) Run(ctx context.Context, out program.Output) error {
	return c.with(func(admin client.Admin) error {
		sales, err := admin.Sales(ctx)
		if err != nil {
			return err
		}
		t := table{{"ID", "STATE", "STARTS", "ENDS", "AVAILABLE", "HELD", "SOLD", "NAME"}}
		for _, s := range sales {
			var units client.Item
			for _, item := range s.Items {
				units.Available += item.Available
				units.Held += item.Held
				units.Sold += item.Sold
			}
			t.add(s.ID, stateOf(s), when(s.StartsAt), when(s.EndsAt), units.Available, units.Held, units.Sold, s.Name)
		}
		return out.Print(struct {
			Sales []client.Sale `json:"sales"`
		}{sales}, t.or("There are no sales. `seckill sale create FILE` makes one."))
	})
}

type saleShow struct{ aboutSale }

func (c saleShow) Run(ctx context.Context, out program.Output) error {
	return c.with(func(admin client.Admin) error {
		s, err := admin.Sale(ctx, c.Sale)
		if err != nil {
			return err
		}
		return out.Print(s, describe(s))
	})
}

type (
	salePause  struct{ aboutSale }
	saleResume struct{ aboutSale }
)

func (c salePause) Run(ctx context.Context, out program.Output) error {
	return c.setPaused(ctx, out, true)
}
func (c saleResume) Run(ctx context.Context, out program.Output) error {
	return c.setPaused(ctx, out, false)
}

func (c aboutSale) setPaused(ctx context.Context, out program.Output, paused bool) error {
	return c.with(func(admin client.Admin) error {
		s, err := admin.EditSale(ctx, c.Sale, client.Terms{Paused: &paused})
		if err != nil {
			return err
		}
		return out.Print(s, fmt.Sprintf("The state of %s is now %s.", s.ID, s.State))
	})
}

type once struct {
	Key string `env:"-" help:"Idempotency-Key: a second run with the same one changes nothing. By default, a new one."`
}

type saleRestock struct {
	aboutSale
	Quantity int64  `arg:"" help:"How many units to add."`
	SKU      string `name:"sku" env:"-" help:"The item, if the sale has several."`
	Remove   bool   `env:"-" help:"Take that many free units away instead."`
	once
}

func (c saleRestock) Run(ctx context.Context, out program.Output) error {
	if c.Remove && c.Quantity < 0 {
		return program.Usage(errors.New("with --remove, give the quantity without a minus"))
	} else if c.Remove {
		c.Quantity = -c.Quantity
	}
	return c.with(func(admin client.Admin) error {
		s, err := admin.Restock(ctx, c.Sale, c.SKU, c.Quantity, c.Key)
		if err != nil {
			return err
		}
		return out.Print(s, stockOf(s).String())
	})
}

type saleExtend struct {
	aboutSale
	By timetext.Duration `arg:"" help:"How much longer, such as 10m or 1h30m."`
	once
}

func (c saleExtend) Run(ctx context.Context, out program.Output) error {
	return c.with(func(admin client.Admin) error {
		s, err := admin.Extend(ctx, c.Sale, time.Duration(c.By), c.Key)
		if err != nil {
			return err
		}
		return out.Print(s,
			fmt.Sprintf("Every unpaid order of %s has %v longer. The sale's own end has not moved.", s.ID, c.By))
	})
}

type audit struct{ aboutSale }

func (c audit) Run(ctx context.Context, out program.Output) error {
	return c.with(func(admin client.Admin) error {
		result, err := admin.Audit(ctx, c.Sale)
		if err != nil {
			return err
		}
		t := table{{"PROBLEM", "ORDER", "DETAIL"}}
		for _, p := range result.Problems {
			t.add(p.Kind, cmp.Or(p.OrderID, "-"), p.Detail)
		}
		if err := out.Print(result,
			t.or("The stock, orders and payments of "+plain(c.Sale)+" agree.")); err != nil || result.OK {
			return err
		}
		return fmt.Errorf("the audit found %s; `seckill sale pause` stops purchases while you look",
			count(len(result.Problems), "problem"))
	})
}
