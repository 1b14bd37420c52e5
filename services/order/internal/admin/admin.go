// Package admin is what an operator can do. It reads MySQL directly, and logs
// every change in the API's own words.
package admin

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/internal/web"
	"github.com/seckill-go/seckill/services/order/internal/ledger"
	"github.com/seckill-go/seckill/services/order/internal/observe/funnel"
	"github.com/seckill-go/seckill/services/order/internal/outbox"
)

// Admin is one instance's way for operators.
type Admin struct {
	ledger *ledger.Ledger
	outbox outbox.Outbox
	funnel *funnel.Funnel
	redis  redis.UniversalClient
}

// New returns an Admin.
func New(box outbox.Outbox, counts *funnel.Funnel, client redis.UniversalClient) *Admin {
	return &Admin{ledger: box.Ledger, outbox: box, funnel: counts, redis: client}
}

// Change is an entry in the change log.
type Change = ledger.Change

// newChange takes content in a form of the package wire.
func newChange(action, saleID string, content any) Change {
	encoded, _ := web.Encode(content) // those forms always can be
	return Change{Action: action, Sale: saleID, Content: bytes.TrimSpace(encoded)}
}

// Changes reads a page of the log, newest first: of one sale or, with "", of all.
func (a *Admin) Changes(ctx context.Context, saleID string, beforeID int64, limit int) ([]Change, error) {
	if _, err := a.numberOf(ctx, saleID); err != nil {
		return nil, err
	}
	return a.ledger.Changes(ctx, saleID, beforeID, limit)
}

// numberOf is 0 for no filter. A mistyped id must not look like an empty list.
func (a *Admin) numberOf(ctx context.Context, saleFilter string) (int64, error) {
	if saleFilter == "" {
		return 0, nil
	}
	s, err := a.Sale(ctx, saleFilter)
	if err != nil {
		return 0, err
	}
	return s.Number, nil
}

// ErrNoFunnel means that Redis did not answer.
var ErrNoFunnel = errors.New("the live view cannot be read")

// Live reads where a sale's crowd has been stopped.
func (a *Admin) Live(ctx context.Context, saleID string) (funnel.Live, error) {
	s, err := a.Sale(ctx, saleID)
	if err != nil {
		return funnel.Live{}, err
	}
	live, err := a.funnel.Read(ctx, s)
	if err != nil {
		return live, ErrNoFunnel // the breaker logs the cause
	}
	return live, nil
}

// Servers says which of the three this instance can reach now.
func (a *Admin) Servers(ctx context.Context) (mysql, redis, rabbitMQ bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var probes sync.WaitGroup
	probes.Go(func() { mysql = a.ledger.DB.Ready(ctx) == nil })
	probes.Go(func() { redis = a.redis.Do(ctx, "PING").Err() == nil })
	probes.Go(func() { rabbitMQ = a.pingBroker(ctx) == nil })
	probes.Wait()
	return mysql, redis, rabbitMQ
}
