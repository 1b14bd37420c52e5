package flow

import (
	"errors"

	"github.com/seckill-go/seckill/services/order/internal/observe/funnel"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

var limitedAt = map[sale.Level]funnel.Stage{
	sale.LevelIP: funnel.LimitedIP, sale.LevelBuyer: funnel.LimitedBuyer, sale.LevelSale: funnel.LimitedSale,
}

// count tells the funnel how a purchase ended. Ids that are no sale's have no view,
// and are not counted, since there is no end to them.
func (f *Flow) count(v *view, caller Caller, throughGate bool, outcome sale.Outcome, err error) {
	if v == nil {
		return
	}
	purchase := funnel.Purchase{Buyer: caller.Buyer, Address: caller.Address, ThroughGate: throughGate}
	limited, isLimited := errors.AsType[*RateLimited](err)
	_, isRefused := errors.AsType[*sale.Refusal](err)
	switch {
	case isLimited:
		purchase.End = limitedAt[limited.Level]
	case isRefused && throughGate:
		purchase.End = funnel.RefusedByLedger
	case isRefused:
		purchase.End = funnel.RefusedInMemory
	case err != nil:
		purchase.End = funnel.Failed
	case outcome.Repeat:
		purchase.End = funnel.Repeated
	default:
		purchase.End = funnel.Committed
	}
	f.Funnel.Count(v.snapshot().Sale, purchase)
}
