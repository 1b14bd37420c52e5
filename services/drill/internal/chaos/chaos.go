// Package chaos holds a drill on a private stack, and breaks the stack meanwhile.
// faults.go lists the ways.
package chaos

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"time"

	"github.com/redis/go-redis/v9/logging"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"golang.org/x/sync/errgroup"

	"github.com/seckill-go/seckill/pkg/client"
	"github.com/seckill-go/seckill/services/drill/internal/crowd"
	"github.com/seckill-go/seckill/services/drill/internal/load"
	"github.com/seckill-go/seckill/services/drill/internal/report"
)

const (
	// recoveryTimeout is how long anything may take to come back before the drill goes on without it.
	recoveryTimeout = 30 * time.Second
	// recoversWithin is how soon after the end of a fault selling must resume.
	recoversWithin = 5 * time.Second
	// calm is the time before each round.
	calm = time.Second
	// Stock comes four times a second, for 40% of the buyers. So in every fault the
	// sale sells its last unit many times over, and has more to sell afterwards.
	restockInterval = time.Second / 4
	buyersPerUnit   = 10
)

// Config is a chaos run.
type Config struct {
	Plan      Plan
	Seed      uint64
	Instances int
	// Rate is buyers a second.
	Rate, Connections int
	Window            time.Duration
	Progress          *report.Progress
}

// Run starts a stack, drills it through the plan, and stops it.
func Run(ctx context.Context, config Config) (result *report.Result, err error) {
	logging.Disable() // go-redis would print each failure that we cause
	logs, err := os.MkdirTemp("", "seckill-chaos-")
	if err != nil {
		return nil, err
	}
	s := newStack()
	defer func() {
		s.stop()
		if err == nil && result.OK || ctx.Err() != nil || s.dispatch == nil {
			_ = os.RemoveAll(logs) // a temporary folder; nobody could act on a failure
		} else {
			config.Progress.Say("The services' logs are in %s.", logs)
		}
	}()
	config.Progress.Say("Starting Redis, MySQL, RabbitMQ, %d order instances and dispatch.", config.Instances)
	if err := s.start(ctx, config.Plan, config.Instances, logs); err != nil {
		return nil, err
	}

	r := &run{Config: config, stack: s, admin: &balancer{instances: s.orders}}
	drill, err := r.drillConfig()
	if err != nil {
		return nil, err
	}
	return load.Run(ctx, drill, r.script)
}

type run struct {
	Config
	*stack
	admin *balancer
}

func (r *run) drillConfig() (load.Config, error) {
	config := load.Config{
		Crowd: crowd.Config{Seed: r.Seed, Connections: r.Connections, Window: r.Window},
		Admin: client.NewAdmin("http://"+r.orders[0].admin(), r.adminToken,
			client.Options{HTTPClient: &http.Client{Transport: r.admin}}),
		Dispatch: new(client.NewDispatch("http://"+r.dispatch.admin(), r.adminToken, client.Options{})),
		Stock:    int64(r.Rate / 2), Progress: r.Progress,
	}
	for _, instance := range r.orders {
		config.Crowd.Targets = append(config.Crowd.Targets, &url.URL{Scheme: "http", Host: instance.addresses[0]})
	}
	var err error
	if config.Crowd.Tokens, err = crowd.TokensFromSecret(r.jwtSecret, crowd.Issuer{}); err == nil {
		config.Crowd.Provider, err = webhooks.NewWebhook(r.paymentSecret)
	}
	return config, err
}

// script keeps buyers and stock coming until the last round is over.
func (r *run) script(ctx context.Context, d *load.Drill) error {
	group, ctx := errgroup.WithContext(ctx)
	selling, stop := context.WithCancel(ctx)
	group.Go(func() error {
		_, err := d.Arrive(selling, crowd.Wave{Rate: r.Rate, Spike: r.Rate / 2})
		return err
	})
	group.Go(func() error {
		for load.Sleep(selling, restockInterval) == nil {
			if err := d.Restock(ctx, int64(1+r.Rate/buyersPerUnit)); err != nil {
				return fmt.Errorf("restock: %w", err)
			}
		}
		return nil
	})
	group.Go(func() error {
		defer stop()
		for i, round := range r.Plan {
			if err := r.play(ctx, d, round, i%len(r.orders)); err != nil {
				return fmt.Errorf("%s: %w", round, err)
			}
		}
		return nil
	})
	return group.Wait()
}

// play runs a round, and times the recovery from it.
func (r *run) play(ctx context.Context, d *load.Drill, round Round, victim int) error {
	r.admin.avoid(victim) // a frozen one would hold up the stock
	if err := load.Sleep(ctx, calm); err != nil {
		return err
	}
	d.Say("Fault: %s.", round)
	before, began := d.Counts(), d.Now()
	harming, harmCtx := errgroup.WithContext(ctx)
	for _, fault := range round.Faults {
		harming.Go(func() error { return fault.run(turn{r.stack, harmCtx, d, round.Span, r.orders[victim]}) })
	}
	if err := harming.Wait(); err != nil {
		return err
	}
	after, ended := d.Counts(), d.Now()
	if _, err := load.Poll(ctx, 10*time.Millisecond, recoveryTimeout, func() (bool, error) {
		return d.SellingSince(ended), nil
	}); err != nil {
		return err
	}
	more := func(code string) int { return after.Answers[code] - before.Answers[code] }
	fault := report.Fault{
		Name: round.String(), Began: began.Seconds(), Ended: ended.Seconds(), Recovery: (d.Now() - ended).Seconds(),
		Placed: more("created"), Failed: more("unavailable") + more("no_answer"),
	}
	gated, err := r.gateIsBack(ctx)
	switch {
	case fault.Recovery > recoversWithin.Seconds():
		fault.Problem = fmt.Sprintf("selling did not resume on every instance within %v", recoversWithin)
	case !round.harms(mysqlPart) && !round.harms(orderPart) && (fault.Placed == 0 || more("unavailable") > 0):
		fault.Problem = fmt.Sprintf("the sale should have gone on, "+
			"but %d orders were placed and %d purchases got a 503", fault.Placed, more("unavailable"))
	case !gated:
		fault.Problem = "an instance did not go back to using Redis"
	}
	d.Result.Faults = append(d.Result.Faults, fault)
	return err
}

var passedGate = regexp.MustCompile(`(?m)^seckill_gate_verdicts_total\{verdict="go"\} .*`)

// gateIsBack waits until Redis admits a purchase on each instance. Buyers cannot tell,
// since they are served without it.
func (r *run) gateIsBack(ctx context.Context) (bool, error) {
	for _, instance := range r.orders {
		first := ""
		back, err := load.Poll(ctx, 100*time.Millisecond, recoversWithin, func() (bool, error) {
			metrics, err := instance.get(ctx, "/metrics")
			count := passedGate.FindString(metrics)
			first = cmp.Or(first, count)
			return count != first, err
		})
		if !back {
			return false, err
		}
	}
	return true, nil
}
