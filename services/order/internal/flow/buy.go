package flow

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/seckill-go/seckill/services/order/internal/gate"
	"github.com/seckill-go/seckill/services/order/internal/observe/metrics"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

const (
	// maxUnderWay is how many of a sale's purchases may wait for Redis and MySQL: under a second's worth.
	maxUnderWay = 12_000
	// maxGateWait is how long the gate may keep a purchase from the ledger.
	maxGateWait = 500 * time.Millisecond
	firstPause  = 4 * time.Millisecond
	maxPause    = 32 * time.Millisecond
)

// ErrOverloaded means that the sale has all the purchases under way that it may. This one did nothing.
var ErrOverloaded = errors.New("too many purchases are under way")

// Buy takes a purchase all the way: memory, the limiter, the gate and the ledger.
func (f *Flow) Buy(ctx context.Context, caller Caller, saleID string, buy sale.Buy) (outcome sale.Outcome, err error) {
	arrived, throughGate := time.Now(), false
	v, err := f.view(ctx, saleID)
	defer func() { f.count(v, caller, throughGate, outcome, err) }()
	if err != nil {
		return outcome, err
	}
	if buy.SKU, err = v.snapshot().Sale.SKUOrOnly(buy.SKU); err != nil {
		return outcome, err
	}

	limiter := v.limiter(sale.RouteBuy)
	if err := limiter.knownRefusal(caller); err != nil {
		return outcome, err
	}
	if err := f.refuseFromMemory(ctx, v, buy, arrived); err != nil {
		return outcome, err
	}

	if !v.underWay.TryAcquire(1) {
		return outcome, ErrOverloaded
	}
	defer v.underWay.Release(1)
	if err := limiter.admit(ctx, caller); err != nil {
		return outcome, err
	}
	ticket, err := f.passGate(ctx, v, buy, arrived)
	if err != nil {
		return outcome, err
	}
	throughGate = true

	result, err := f.ledger.Apply(ctx, saleID, buy)
	ticket.Done(result.After.Sale)
	return result.Outcome, err
}

// refuseFromMemory returns the refusal that the ledger would give, if memory can be
// sure of it. It can only for a buyer who has no order: any other may be due a
// repeat of a key, or limit_reached.
func (f *Flow) refuseFromMemory(ctx context.Context, v *view, buy sale.Buy, arrived time.Time) error {
	known := reading{snapshot: v.snapshot()}
	if refusalAt(known.snapshot, buy) == nil {
		return nil
	}
	// A key may be a winner's retry, whose order an earlier snapshot could lack (P4).
	if buy.Key == "" || known.snapshot.Began.After(arrived) {
		known.hasNoOrder = v.buyers.lacks(buy.Buyer, known.snapshot.Sale)
	}
	if !known.hasNoOrder {
		var err error
		if known, err = f.reads.Do(ctx, known.snapshot.Sale.ID, buy.Buyer); err != nil {
			return err
		}
	}
	refusal := refusalAt(known.snapshot, buy)
	if refusal == nil || !known.hasNoOrder {
		return nil
	}
	// A commit from before the end may still be stalled, until we have held the lock after it.
	if refusal.Code == sale.Ended && !v.lockedSince(known.snapshot.Sale.EndsAt) {
		return nil
	}
	metrics.RefusedInMemory.Inc()
	return refusal
}

// passGate waits for the gate's Go, or until memory can refuse. A gate that is
// silent or keeps saying "wait" is passed by: the ledger needs no ticket.
func (f *Flow) passGate(ctx context.Context, v *view, buy sale.Buy, arrived time.Time) (none gate.Ticket, err error) {
	giveUp := time.Now().Add(maxGateWait)
	for pause := firstPause; time.Now().Before(giveUp); pause = min(2*pause, maxPause) {
		snapshot := v.snapshot()
		if _, err := snapshot.Sale.Item(buy.SKU); err != nil {
			return none, err
		}
		request := gate.Request{Sale: snapshot.Sale, Buyer: buy.Buyer, SKU: buy.SKU, Quantity: buy.Quantity}
		if refusalAt(snapshot, buy) != nil {
			request.Quantity = 0 // it can only be a repeat or a refusal, which take no units
		}
		ticket, err := f.gate.Enter(ctx, request)
		if err != nil {
			metrics.Gate.WithLabelValues("skipped").Inc()
			return none, f.refuseFromMemory(ctx, v, buy, arrived)
		}
		metrics.Gate.WithLabelValues(ticket.Verdict.String()).Inc()
		if ticket.Verdict == gate.Go {
			return ticket, nil
		}

		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-ctx.Done():
			return none, ctx.Err()
		}
		// Only MySQL can say whether the claimed units were really bought (P3).
		if ticket.Verdict == gate.WaitForStock {
			if _, err := f.reads.Do(ctx, snapshot.Sale.ID, ""); err != nil {
				return none, err
			}
		}
		if err := f.refuseFromMemory(ctx, v, buy, arrived); err != nil {
			return none, err
		}
	}
	metrics.Gate.WithLabelValues("timeout").Inc()
	return none, nil
}
