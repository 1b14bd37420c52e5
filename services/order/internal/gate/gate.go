// Package gate holds the crowd back in Redis, so that MySQL sees about as many
// purchases as there are units, and one at a time from each buyer.
//
// It is no second ledger. It says "go" or "wait" and never refuses, and what it
// deducts is a claim that lapses by itself, so nothing it loses can matter (P7).
package gate

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/lua"
	"github.com/seckill-go/seckill/pkg/batch"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// lease is how long claims and buyers' locks last if nobody settles them.
const lease = 2 * time.Second

// Verdict is the gate's answer, as gate_claim.lua spells it.
type Verdict byte

// The verdicts.
const (
	Go           Verdict = 'g'
	WaitForBuyer Verdict = 'b'
	WaitForStock Verdict = 's'
)

var verdictNames = map[Verdict]string{Go: "go", WaitForBuyer: "wait_buyer", WaitForStock: "wait_stock"}

func (v Verdict) String() string { return verdictNames[v] }

// Request is a purchase at the gate.
type Request struct {
	// Sale is the caller's snapshot.
	Sale  *sale.Sale
	Buyer string
	SKU   string
	// Quantity is the units to claim. With 0, only the buyer's lock is taken.
	Quantity int64
}

// Ticket is a verdict. Whoever is told Go must call Done.
type Ticket struct {
	Verdict Verdict
	claim   *claim
}

// Gate is the gate of every sale.
type Gate struct {
	client    redis.UniversalClient
	namespace string
	batches   *batch.Batcher[int64, Request, Ticket]
	settling  sync.WaitGroup
}

// New returns a Gate. The client must give up quickly on a silent server.
func New(client redis.UniversalClient, namespace string) *Gate {
	g := &Gate{client: client, namespace: namespace}
	g.batches = batch.New(g.claimBatch, batch.Options[Request]{MaxBatch: 512, Inline: true})
	return g
}

// Enter asks for a verdict. After an error, go on without one.
func (g *Gate) Enter(ctx context.Context, request Request) (Ticket, error) {
	// A caller who left with a Go unread would keep its whole batch from settling.
	// The wait is short, since the client gives up quickly.
	return g.batches.Do(context.WithoutCancel(ctx), request.Sale.Number, request)
}

// Close waits for the work under way.
func (g *Gate) Close() {
	g.batches.Close()
	g.settling.Wait()
}

// claim is what one batch took. It is settled when the last of its purchases is done.
type claim struct {
	gate       *Gate
	id, prefix string
	skus       []string
	locks      []string

	mu      sync.Mutex
	newest  *sale.Sale
	tickets int
}

func (g *Gate) claimBatch(_ int64, calls []*batch.Call[Request, Ticket]) error {
	// The hash tag keeps a sale's keys in one slot of a Redis Cluster.
	prefix := g.namespace + ":gate:{" + calls[0].In.Sale.UniqueName() + "}:"
	c := &claim{gate: g, id: rand.Text(), prefix: prefix}
	locks := make([]string, len(calls))
	purchases := make([]any, 0, 2*len(calls))
	for i, call := range calls {
		c.note(call.In.Sale)
		item := slices.Index(c.skus, call.In.SKU)
		if item < 0 {
			item, c.skus = len(c.skus), append(c.skus, call.In.SKU)
		}
		locks[i] = c.prefix + "buyer:" + call.In.Buyer
		purchases = append(purchases, item+1, call.In.Quantity)
	}
	verdicts, err := c.run(lua.GateClaim, locks, purchases)
	if err != nil {
		return err // if the script ran, its claims lapse
	}
	for i, call := range calls {
		if call.Out.Verdict = Verdict(verdicts[i]); call.Out.Verdict == Go {
			call.Out.claim, c.locks = c, append(c.locks, locks[i])
		}
	}
	c.tickets = len(c.locks)
	return nil
}

// Done gives the ticket back once the ledger has answered, with the sale as the
// ledger left it, or nil. If we die first, the claim lapses and its units sell again (P3).
func (t Ticket) Done(after *sale.Sale) {
	c := t.claim
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.note(after)
	if c.tickets--; c.tickets == 0 {
		c.gate.settling.Go(func() { _, _ = c.run(lua.GateSettle, c.locks, nil) })
	}
}

func (c *claim) note(s *sale.Sale) {
	if s != nil && (c.newest == nil || s.Version > c.newest.Version) {
		c.newest = s
	}
}

// run calls one of the two scripts, which begin their keys and arguments alike.
func (c *claim) run(script *redis.Script, locks []string, purchases []any) (string, error) {
	keys := make([]string, 0, len(c.skus)+len(locks))
	args := []any{c.id, lease.Milliseconds(), c.newest.Version, len(c.skus)}
	for _, sku := range c.skus {
		item, err := c.newest.Item(sku)
		if err != nil {
			return "", err
		}
		keys, args = append(keys, c.prefix+"item:"+sku), append(args, max(0, item.Available()))
	}
	return script.Run(context.Background(), c.gate.client, append(keys, locks...), append(args, purchases...)...).Text()
}
