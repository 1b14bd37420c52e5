// Package load runs one drill against a deployment: it makes a sale, lets a
// script send the crowd, settles the sale, and has the checker judge it.
package load

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/drill/internal/crowd"
	"github.com/seckill-go/seckill/services/drill/internal/history"
	"github.com/seckill-go/seckill/services/drill/internal/report"
)

const (
	sku   = "unit"
	grace = time.Second
	// inForce is how long an edit, or a unit's return, may take to reach every instance.
	inForce = time.Second
)

// Config is a deployment, and the sale to hold on it.
type Config struct {
	// Crowd's Sale and Grace are set by Run.
	Crowd crowd.Config
	Admin client.Admin
	// Dispatch may be nil, which leaves P6 unchecked.
	Dispatch *client.Dispatch
	Stock    int64
	Progress *report.Progress
}

// Drill is a sale that is open, with its crowd.
type Drill struct {
	*crowd.Crowd
	Admin  client.Admin
	Result *report.Result

	dispatch *client.Dispatch
	progress *report.Progress
	history  history.History
}

// A Script sends the crowd, and notes what it measures in the drill's Result.
type Script func(context.Context, *Drill) error

// Run returns an error if the drill could not be held. Broken promises are in the result.
func Run(ctx context.Context, config Config, script Script) (_ *report.Result, err error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	config.Crowd.Sale, config.Crowd.Grace = "drill-"+strings.ToLower(rand.Text()[:12]), grace
	d := &Drill{
		Crowd: crowd.Start(ctx, config.Crowd), Admin: config.Admin,
		dispatch: config.Dispatch, progress: config.Progress,
	}
	d.Result = &report.Result{Sale: d.Sale, Seed: d.Seed, Began: time.Now().UTC(), Connections: d.Connections}
	for _, target := range d.Targets {
		d.Result.Targets = append(d.Result.Targets, target.String())
	}
	d.Say("Sale %s, seed %d.", d.Sale, d.Seed)

	if err := d.create(ctx, config.Stock); err != nil {
		return nil, fmt.Errorf("create the sale at SECKILL_ADMIN_URL: %w", err)
	}
	defer func() {
		if ctx.Err() != nil {
			err = fmt.Errorf("stopped early: %w", context.Cause(ctx))
		}
		if err != nil {
			abort(err)
			err = errors.Join(err, d.end(ctx))
		}
	}()
	if err := d.open(ctx); err != nil {
		return nil, err
	}
	stopWatching := d.watch(ctx, abort)
	if err = script(ctx, d); err == nil {
		err = d.settle(ctx)
	}
	if stopWatching(); err != nil {
		return nil, err
	}
	return d.Result, d.judge(ctx)
}

// Say prints a line of progress.
func (d *Drill) Say(format string, args ...any) { d.progress.Say(format, args...) }

// create makes the sale, paused and with only the limit that the probe needs.
func (d *Drill) create(ctx context.Context, stock int64) error {
	// An interrupt must not leave it unknown whether there is a sale to end.
	_, err := d.Admin.CreateSale(context.WithoutCancel(ctx), client.NewSale{
		ID: d.Sale, Currency: crowd.Currency, Drill: true,
		Items: []client.NewItem{{SKU: sku, Price: crowd.Price, Stock: stock}},
		Terms: client.Terms{
			Paused: new(true), PerBuyerLimit: 1, PaymentWindow: client.Duration(d.Window),
			PaymentGrace: new(client.Duration(grace)),
			Limits: []client.Limit{{
				Level: "ip", Route: "orders",
				Algorithm: "token_bucket", Limit: int64(len(d.Targets)), Window: client.Duration(time.Hour),
			}},
		},
	})
	d.history.Supplies = []history.Supply{{Units: stock}}
	return err
}

// open probes the deployment, and then opens the sale with the limits that a sale has by default.
func (d *Drill) open(ctx context.Context) error {
	if d.dispatch != nil {
		if _, err := d.shipments(ctx); err != nil {
			return fmt.Errorf("read shipments at SECKILL_DISPATCH_URL: %w", err)
		}
	}
	forwarded, err := d.Probe(len(d.Targets) + 1)
	if err != nil {
		return err
	}
	second := client.Duration(time.Second)
	var limits []client.Limit
	for _, route := range []string{"buy", "orders"} {
		if forwarded { // or else the promises can still be checked without it
			limits = append(limits,
				client.Limit{Route: route, Level: "ip", Algorithm: "fixed_window", Limit: 1000, Window: second})
		}
		limits = append(limits,
			client.Limit{Route: route, Level: "buyer", Algorithm: "token_bucket", Limit: 5, Window: second, Burst: 10},
			client.Limit{Route: route, Level: "sale", Algorithm: "sliding_counter", Limit: 100_000, Window: second})
	}
	if !forwarded {
		d.Result.NoCapacity = "the target ignores the drill's X-Forwarded-For, so the whole crowd is one address. " +
			"Add the drill's address to SECKILL_TRUSTED_PROXIES, and have any proxy append to the header"
		d.Say("There will be no capacity figure: %s.", d.Result.NoCapacity)
	}
	if _, err := d.Admin.EditSale(ctx, d.Sale, client.Terms{Paused: new(false), Limits: limits}); err != nil {
		return fmt.Errorf("open the sale: %w", err)
	}
	return Sleep(ctx, inForce)
}

// Restock changes the stock. It repeats its key until it knows that it has.
func (d *Drill) Restock(ctx context.Context, units int64) error {
	supply, key := history.Supply{Units: units, Sent: d.Now()}, rand.Text()
	for {
		_, err := d.Admin.Restock(ctx, d.Sale, sku, units, key)
		if _, unknown := errors.AsType[*client.UnknownOutcome](err); !unknown || ctx.Err() != nil {
			supply.Answered = d.Now()
			d.history.Supplies = append(d.history.Supplies, supply)
			return err
		}
	}
}

// end ends the sale, even after an interrupt.
func (d *Drill) end(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	sale, err := d.Admin.Sale(ctx, d.Sale)
	if err == nil && sale.State != "ended" {
		_, err = d.Admin.EditSale(ctx, d.Sale, client.Terms{EndsAt: &client.End{At: sale.ServerTime}})
	}
	if err != nil {
		return fmt.Errorf("the sale %s could not be ended: %w", d.Sale, err)
	}
	return nil
}

// Sleep is time.Sleep, until ctx ends.
func Sleep(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Poll asks done at intervals, and reports whether it said yes within the limit.
func Poll(ctx context.Context, interval, limit time.Duration, done func() (bool, error)) (bool, error) {
	for giveUp := time.Now().Add(limit); ; {
		if ok, err := done(); ok || err != nil || time.Now().After(giveUp) {
			return ok, err
		}
		if err := Sleep(ctx, interval); err != nil {
			return false, err
		}
	}
}
