package flow

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/seckill-go/seckill/services/order/internal/gate"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	// maxGateWait is how long the gate may keep a purchase from the ledger.
	maxGateWait = 500 * time.Millisecond
	firstPause  = 4 * time.Millisecond
	maxPause    = 32 * time.Millisecond
)

var (
	gateGo           = metrics.Gate.WithLabelValues("go")
	gateWaitForBuyer = metrics.Gate.WithLabelValues("wait_buyer")
	gateWaitForStock = metrics.Gate.WithLabelValues("wait_stock")
	gateTimeout      = metrics.Gate.WithLabelValues("timeout")
	gateSkipped      = metrics.Gate.WithLabelValues("skipped")
)

// maxUnderWay is how many of a sale's purchases may wait for Redis and MySQL: under a second's worth.
const maxUnderWay = 12_000

// Swamped reports whether a sale has all the purchases under way that it may.
// Ask before doing anything for another, so that the excess takes little from the rest.
func (f *Flow) Swamped(saleID string) bool {
	v, known := f.views.GetEntryQuietly(saleID)
	return known && v.Value.underWay.Load() >= maxUnderWay
}

// Buy takes a purchase all the way. created is false for a repeat of a key.
func (f *Flow) Buy(ctx context.Context, caller Caller, saleID string, buy sale.Buy) (order *sale.Order, created bool, err error) {
	p := purchase{Flow: f, buy: buy, arrived: time.Now()}
	defer func() { p.count(saleID, caller, created, err) }()
	if p.snap, err = f.recent(ctx, saleID); err != nil {
		return nil, false, err
	}
	if p.buy.SKU, err = p.snap.Sale.SKUOrOnly(buy.SKU); err != nil {
		return nil, false, err
	}
	limiter := p.snap.limiters.buy
	keys := limiter.keys(caller)
	if err := limiter.knownRefusal(keys); err != nil {
		return nil, false, err
	}
	if err := p.refuseFromMemory(ctx); err != nil {
		return nil, false, err
	}
	p.snap.view.underWay.Add(1)
	defer p.snap.view.underWay.Add(-1)
	if err := limiter.admit(ctx, keys); err != nil {
		return nil, false, err
	}
	ticket, err := p.passGate(ctx)
	if err != nil {
		return nil, false, err
	}
	p.throughGate = true
	result, err := f.ledger.Apply(ctx, saleID, p.buy)
	if result.After != nil {
		ticket.Done(result.After.Sale)
	} else {
		ticket.Done(nil)
	}
	return result.Order, result.Created, err
}

// purchase is a request on its way to the ledger.
type purchase struct {
	*Flow
	buy         sale.Buy
	arrived     time.Time
	snap        *snapshot
	throughGate bool
}

// refuseFromMemory returns the 409 that the ledger would give, if memory can be
// sure of it. It can only for a buyer who has no order: any other may be due a
// repeat of a key, or limit_reached.
func (p *purchase) refuseFromMemory(ctx context.Context) (err error) {
	p.snap = p.snap.view.latest.Load()
	if p.snap.refusal(p.buy) == nil {
		return nil
	}
	// A key may be a winner's retry, whose order an earlier snapshot could lack (P4).
	if p.snap.buyers == nil || p.buy.Key != "" && p.snap.Began.Before(p.arrived) {
		if err := p.refresh(ctx, snapshotRead{buyers: true}); err != nil {
			return err
		}
	}
	refusal := p.snap.refusal(p.buy)
	if refusal == nil || p.snap.buyers == nil || p.snap.buyers.MayHave(p.buy.Buyer) {
		return nil
	}
	// A commit from before the end may still be stalled, until we have held the lock after it.
	if refusal.Code == sale.Ended && !p.snap.view.lockedSince(p.snap.Sale.EndsAt) {
		return nil
	}
	metrics.RefusedInMemory.Inc()
	return refusal
}

func (p *purchase) refresh(ctx context.Context, read snapshotRead) (err error) {
	p.snap, err = p.reads.Do(ctx, p.snap.Sale.ID, read)
	return err
}

// passGate waits for the gate's Go, or until memory can refuse. A gate that is
// silent or keeps saying "wait" is passed by: the ledger needs no ticket.
func (p *purchase) passGate(ctx context.Context) (none gate.Ticket, err error) {
	if _, err := p.snap.Sale.Item(p.buy.SKU); err != nil {
		return none, err
	}
	var giveUp time.Time
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		request := gate.Request{Sale: p.snap.Sale, Buyer: p.buy.Buyer, SKU: p.buy.SKU, Quantity: p.buy.Quantity}
		if p.snap.refusal(p.buy) != nil {
			request.Quantity = 0 // it can only be a repeat or a refusal, which take no units
		}
		ticket, err := p.gate.Enter(ctx, request)
		switch {
		case err != nil:
			gateSkipped.Inc()
			return none, p.refuseFromMemory(ctx)
		case ticket.Verdict == gate.Go:
			gateGo.Inc()
			return ticket, nil
		case giveUp.IsZero():
			giveUp = time.Now().Add(maxGateWait)
		}

		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return none, ctx.Err()
		}
		if ticket.Verdict == gate.WaitForBuyer {
			gateWaitForBuyer.Inc()
		} else {
			gateWaitForStock.Inc()
			// Only MySQL can say whether the claimed units were really bought (P3).
			if err := p.refresh(ctx, snapshotRead{}); err != nil {
				return none, err
			}
		}
		if err := p.refuseFromMemory(ctx); err != nil {
			return none, err
		}
		if time.Now().After(giveUp) {
			gateTimeout.Inc()
			return none, nil
		}
	}
}
