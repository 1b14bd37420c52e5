package cli

import (
	"cmp"
	"context"
	"runtime/debug"
	"time"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/services/drill/internal/crowd"
	"github.com/seckill-go/seckill/services/drill/internal/load"
	"github.com/seckill-go/seckill/services/drill/internal/report"
)

const (
	defaultBuyers, defaultStock = 100_000, 1000
	// defaultDuration keeps a slow deployment's default drill within a minute.
	defaultDuration = 30 * time.Second

	rampBuyers, rampRate = 1_000_000, 250
	rampStep, rampGoal   = 3 * time.Second, 250 * time.Millisecond

	keyBuyers, maxBuyers = 20_000, 100_000_000
	// The collector works harder as the history nears this, where it would let the heap double.
	bytesPerBuyer, bytesPerConnection = 400, 64 << 10
)

type loadCommand struct {
	deployment
	Buyers   *int          `env:"-" placeholder:"N" help:"Buyers in all. The default is 100,000, or as many of them as come in 30 s; in a ramp, 1,000,000; with a key file, 20,000."`
	Stock    *int          `env:"-" placeholder:"N" help:"Units on sale. The default is 1,000; in a ramp, one for each buyer."`
	Rate     int           `env:"-" placeholder:"N" help:"New buyers a second, with latency counted from the planned time. Without it, the next comes when a connection is free."`
	Duration time.Duration `env:"-" placeholder:"TIME" help:"Stop sending new buyers after this long."`
	Ramp     bool          `env:"-" help:"Find the highest rate within --max-p99 (250ms), from --rate (250) up, in steps of --duration (3s)."`
	MinRate  int           `env:"-" placeholder:"N" help:"Fail if fewer purchases are answered a second."`
	MaxP99   time.Duration `env:"-" name:"max-p99" placeholder:"TIME" help:"Fail if the 99th percentile of their latency is higher."`
	common
}

func (c loadCommand) Run(ctx context.Context, out program.Output) error {
	wave, stock := c.plan()
	if err := cmp.Or(within("buyers", wave.Buyers, 1, maxBuyers),
		within("stock", stock, 0, 1e12), within("rate", c.Rate, 0, 1e7),
		within("duration", c.Duration, 0, 12*time.Hour), within("min-rate", c.MinRate,
			0, 1e7), within("max-p99", c.MaxP99, 0, time.Hour)); err != nil {
		return err
	}
	return c.drill(out, func(progress *report.Progress) (*report.Result, error) {
		config, err := c.config(wave.Buyers, c.Buyers != nil, progress)
		if err != nil {
			return nil, err
		}
		config.Stock = int64(stock)
		config.Crowd.Seed = c.seed()
		config.Crowd.Connections = c.Connections
		config.Crowd.Window = c.PaymentWindow
		wave.Buyers = min(wave.Buyers, config.Crowd.Tokens.Len()-crowd.Latecomers)
		if c.TokensFile == "" && c.JWTKeyFile == "" { // tokens that are kept would not fit
			debug.SetMemoryLimit(int64(bytesPerBuyer*max(wave.Buyers, 1e6) + bytesPerConnection*c.Connections))
		}

		script := load.Ramp(wave, cmp.Or(c.MaxP99, rampGoal))
		if !c.Ramp {
			wave.Spike = min(wave.Rate/2, wave.Buyers/10)
			script = load.Rush(wave)
		}
		result, err := load.Run(ctx, config, script)
		if err == nil {
			result.Require(float64(c.MinRate), c.MaxP99)
		}
		return result, err
	})
}

// plan fills in the defaults, which depend on each other.
func (c loadCommand) plan() (wave crowd.Wave, stock int) {
	wave = crowd.Wave{Buyers: defaultBuyers, Rate: c.Rate, Duration: c.Duration}
	switch {
	case c.Ramp:
		wave = crowd.Wave{Buyers: rampBuyers, Rate: cmp.Or(c.Rate, rampRate), Duration: cmp.Or(c.Duration, rampStep)}
	case c.Buyers == nil && c.Duration == 0:
		wave.Duration = defaultDuration
	case c.Buyers == nil: // the duration alone was asked for
		wave.Buyers = maxBuyers
	}
	if c.Buyers == nil && c.JWTKeyFile != "" { // each is signed beforehand
		wave.Buyers = keyBuyers
	}
	wave.Buyers, stock = *cmp.Or(c.Buyers, &wave.Buyers), defaultStock
	if c.Ramp {
		stock = wave.Buyers
	}
	return wave, *cmp.Or(c.Stock, &stock)
}
