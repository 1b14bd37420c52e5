package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/services/drill/internal/chaos"
	"github.com/seckill-go/seckill/services/drill/internal/report"
)

type chaosCommand struct {
	Faults    []string      `arg:"" optional:"" name:"fault" help:"Faults to run in turn; a+b runs two at once. The default is each that needs no cluster."`
	List      bool          `env:"-" help:"List the faults."`
	Mix       int           `env:"-" placeholder:"ROUNDS" help:"Run this many rounds of one or two faults, drawn by the seed."`
	Hold      time.Duration `env:"-" default:"3s" help:"How long a fault lasts, before any restart. In a mix, from a third of this to twice it."`
	Rate      int           `env:"-" default:"1000" help:"New buyers a second."`
	Instances int           `env:"-" default:"2" help:"Order instances."`
	common
}

func (c chaosCommand) Run(ctx context.Context, out program.Output) error {
	if c.List {
		var lines []string
		for _, fault := range chaos.Faults {
			lines = append(lines, fmt.Sprintf("%-24s %s", fault.Name, fault.Does))
		}
		return out.Print(chaos.Faults, strings.Join(lines, "\n"))
	}
	if err := cmp.Or(within("mix", c.Mix, 0, 1000), within("hold", c.Hold, time.Second, 10*time.Second),
		within("rate", c.Rate, 50, 100_000), within("instances", c.Instances, 2, 16)); err != nil {
		return err
	}
	config := chaos.Config{
		Seed: c.seed(), Instances: c.Instances, Rate: c.Rate, Connections: c.Connections, Window: c.PaymentWindow,
	}
	var err error
	switch {
	case c.Mix == 0:
		config.Plan, err = chaos.Named(c.Faults, c.Hold)
	case len(c.Faults) == 0:
		config.Plan = chaos.Mix(config.Seed, c.Mix, c.Hold)
	default:
		err = errors.New("name faults or pass --mix, not both")
	}
	if err != nil {
		return program.Usage(err)
	}
	return c.drill(out, func(progress *report.Progress) (*report.Result, error) {
		config.Progress = progress
		return chaos.Run(ctx, config)
	})
}
