package flow

import (
	"errors"

	"github.com/seckill-go/seckill/services/order/internal/observe/funnel"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

var limitedAt = map[sale.Level]funnel.Stage{
	sale.LevelIP: funnel.LimitedIP, sale.LevelBuyer: funnel.LimitedBuyer, sale.LevelSale: funnel.LimitedSale,
}

// count tells the funnel how a purchase ended. Ids that are no sale's are not
// counted, since there is no end to them.
func (p *purchase) count(saleID string, caller Caller, created bool, err error) {
	if p.snap == nil { // there is no such sale, or MySQL did not answer
		v, known := p.views.GetIfPresent(saleID)
		if !known {
			return
		}
		p.snap = v.latest.Load()
	}
	p.Funnel.Count(p.snap.Sale, funnel.Purchase{Buyer: caller.Buyer, Address: caller.Address, ThroughGate: p.throughGate, End: p.end(created, err)})
}

func (p *purchase) end(created bool, err error) funnel.Stage {
	if limited, ok := errors.AsType[*RateLimited](err); ok {
		return limitedAt[limited.Level]
	}
	switch _, refused := errors.AsType[*sale.Refusal](err); {
	case refused && p.throughGate:
		return funnel.RefusedByLedger
	case refused:
		return funnel.RefusedInMemory
	case err != nil:
		return funnel.Failed
	case created:
		return funnel.Committed
	default:
		return funnel.Repeated
	}
}
