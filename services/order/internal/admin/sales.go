package admin

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/order/internal/api/wire"
	"github.com/seckill-go/seckill/services/order/internal/audit"
	"github.com/seckill-go/seckill/services/order/internal/flow"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// Sales reads every sale.
func (a *Admin) Sales(ctx context.Context) ([]*sale.Sale, error) { return a.ledger.Sales(ctx) }

// Sale reads one. It fails promptly even at the start of a request that may take long.
func (a *Admin) Sale(ctx context.Context, id string) (*sale.Sale, error) {
	ctx, cancel := context.WithTimeout(ctx, database.Timeout)
	defer cancel()
	snapshot, err := a.ledger.Snapshot(ctx, id)
	return snapshot.Sale, err
}

// CreateSale stores a sale, and returns once no instance can call it unknown.
// A dry run only shows what it would be.
func (a *Admin) CreateSale(ctx context.Context, draft sale.Draft, dryRun bool) (*sale.Sale, error) {
	s, err := draft.Sale(a.ledger.Now())
	if err != nil {
		return nil, err
	}
	if err := flow.CheckLimits(s.Limits); err != nil {
		return nil, err
	}
	if dryRun {
		if _, err := a.Sale(ctx, s.ID); !errors.Is(err, sale.ErrSaleNotFound) {
			return nil, cmp.Or[error](err, sale.Exists(s.ID))
		}
		return s, nil
	}
	if err := a.ledger.CreateSale(ctx, s, newChange("sale.create", s.ID, wire.Sale(s, a.ledger.Now()))); err != nil {
		return nil, err
	}
	a.funnel.Saw(s)
	time.Sleep(flow.Staleness)
	return s, nil
}

// EditSale sets some of a sale's terms. A dry run only shows what they would be.
func (a *Admin) EditSale(ctx context.Context, id string, request wire.Edit, dryRun bool) (*sale.Sale, error) {
	edit := request.Command()
	if edit.Limits != nil {
		if err := flow.CheckLimits(*edit.Limits); err != nil {
			return nil, err
		}
	}
	if dryRun {
		s, err := a.Sale(ctx, id)
		if err != nil {
			return nil, err
		}
		return s, sale.Open(s, a.ledger.Now(), sale.Records{}).Apply([]sale.Command{edit})[0].Err
	}
	result, err := a.ledger.ApplyAndLog(ctx, id, edit, func(ledger.Result) Change {
		return newChange("sale.update", id, request)
	})
	return result.After.Sale, err
}

// Restock adds units to an item, or takes free ones away.
func (a *Admin) Restock(ctx context.Context, id string, restock sale.Restock) (*sale.Sale, error) {
	result, err := a.ledger.ApplyAndLog(ctx, id, restock, func(result ledger.Result) Change {
		sku, _ := result.After.Sale.SKUOrOnly(restock.SKU)
		return newChange("sale.restock", id, wire.Restock{SKU: sku, Quantity: restock.Quantity})
	})
	return result.After.Sale, err
}

// Extend moves the deadline of every pending order.
func (a *Admin) Extend(ctx context.Context, id string, extend sale.Extend) (*sale.Sale, error) {
	result, err := a.ledger.ApplyAndLog(ctx, id, extend, func(ledger.Result) Change {
		return newChange("sale.extend", id, wire.Extend{By: client.Duration(extend.By)})
	})
	return result.After.Sale, err
}

// Audit recomputes a sale from its rows.
func (a *Admin) Audit(ctx context.Context, id string) ([]audit.Problem, error) {
	if _, err := a.Sale(ctx, id); err != nil {
		return nil, err
	}
	return audit.Run(ctx, a.ledger, id)
}
