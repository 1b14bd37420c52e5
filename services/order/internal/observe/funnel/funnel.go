// Package funnel counts where a sale's crowd is stopped, over all instances.
// Each instance counts in memory and adds its counts to Redis once a second.
// Nothing is decided from them, so losing them costs only the picture.
package funnel

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill-go/seckill/lua"
	"github.com/seckill-go/seckill/services/order/internal/sale"
)

// Interval is how often Flush should be called.
const Interval = time.Second

// What Redis keeps of a sale.
const (
	keptFor     = 7 * 24 * time.Hour
	keptPoints  = 900
	keptRefused = 500
)

// Funnel is one instance's share in every sale's funnel.
type Funnel struct {
	client              redis.UniversalClient
	namespace, instance string

	mu      sync.Mutex
	tallies map[int64]*tally // by sale number

	// Only Flush uses these. A report is sent unchanged until Redis has answered,
	// so that it counts once. Meanwhile the tallies go on counting.
	unsent  map[string][]any
	reports int64
}

// tally is what has happened to a sale since its last report.
type tally struct {
	newest            *sale.Sale
	counts            Counts
	addresses, buyers frequent
}

// New returns a Funnel.
func New(client redis.UniversalClient, namespace string) *Funnel {
	return &Funnel{
		client: client, namespace: namespace,
		instance: rand.Text(), tallies: map[int64]*tally{}, unsent: map[string][]any{},
	}
}

// Purchase is a purchase that has been answered.
type Purchase struct {
	Buyer, Address string
	ThroughGate    bool
	// End is the stage that it ended at.
	End Stage
}

// Count counts a purchase from s.
func (f *Funnel) Count(s *sale.Sale, p Purchase) {
	f.mu.Lock()
	defer f.mu.Unlock()
	t := f.tallyOf(s)
	t.counts[Arrived]++
	t.counts[p.End]++
	if p.ThroughGate {
		t.counts[ThroughGate]++
	}
	if p.End != Committed && p.End != Repeated && p.End != Failed {
		t.addresses.add(p.Address)
		t.buyers.add(p.Buyer)
	}
}

// Saw notes the stock that a change left. Every change passes through some
// instance, so the history needs no reads of its own.
func (f *Funnel) Saw(s *sale.Sale) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tallyOf(s)
}

func (f *Funnel) tallyOf(s *sale.Sale) *tally {
	t := f.tallies[s.Number]
	if t == nil {
		t = &tally{newest: s, addresses: frequent{}, buyers: frequent{}}
		f.tallies[s.Number] = t
	} else if s.Version > t.newest.Version {
		t.newest = s
	}
	return t
}

// Flush adds what has been counted to Redis. After an error it keeps the counts
// for the next call. Calls must not overlap.
func (f *Funnel) Flush(ctx context.Context) error {
	if err := f.send(ctx); err != nil {
		return err
	}
	f.mu.Lock()
	tallies := f.tallies
	f.tallies = map[int64]*tally{}
	f.mu.Unlock()
	f.reports++
	for _, t := range tallies {
		f.unsent[t.newest.UniqueName()] = t.report(f.reports)
	}
	return f.send(ctx)
}

func (f *Funnel) send(ctx context.Context) error {
	for saleName, report := range f.unsent {
		keys := append(f.keys(saleName), f.key(saleName, "from:"+f.instance))
		if err := lua.FunnelAdd.Run(ctx, f.client, keys, report...).Err(); err != nil {
			return err
		}
		delete(f.unsent, saleName)
	}
	return nil
}

// report is the arguments of funnel_add.lua.
func (t *tally) report(number int64) []any {
	stock := StockOf(t.newest)
	point := fmt.Sprint(t.newest.Version, stock.Available, stock.Held, stock.Sold)
	for _, count := range t.counts {
		point += fmt.Sprint(" ", count)
	}
	args := []any{number, int(keptFor.Seconds()), keptPoints, keptRefused, point}
	for i, set := range []frequent{t.addresses, t.buyers} {
		for _, refused := range set.top() {
			args = append(args, 2+i, refused.Times, refused.Who)
		}
	}
	return args
}

func (f *Funnel) keys(saleName string) []string {
	return []string{f.key(saleName, "points"), f.key(saleName, "addresses"), f.key(saleName, "buyers")}
}

func (f *Funnel) key(saleName, name string) string {
	return f.namespace + ":funnel:{" + saleName + "}:" + name
}
