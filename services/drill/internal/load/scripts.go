package load

import (
	"context"
	"fmt"
	"time"

	"github.com/seckill-go/seckill/services/drill/internal/crowd"
	"github.com/seckill-go/seckill/services/drill/internal/report"
)

const (
	// refinements is how often a ramp halves the gap between a rate that held and one that did not.
	refinements = 3
	// A step holds if no more than this share of its purchases fail.
	maxFailures = 0.001
)

// Rush sends one wave.
func Rush(wave crowd.Wave) Script {
	return func(ctx context.Context, d *Drill) error {
		figures, err := d.Arrive(ctx, wave)
		d.Result.Capacity = &figures
		return err
	}
}

// Ramp doubles the rate of step until the 99th percentile misses goal, and then
// closes in on the highest rate that meets it. step.Buyers bounds all steps together.
func Ramp(step crowd.Wave, goal time.Duration) Script {
	return func(ctx context.Context, d *Drill) error {
		held, missed := 0, 0
		for refined := 0; refined <= refinements && step.Rate > held; {
			if float64(step.Buyers) < float64(step.Rate)*step.Duration.Seconds() {
				d.Result.Notes = append(d.Result.Notes,
					fmt.Sprintf("The ramp had too few buyers left to try %d a second: raise --buyers.", step.Rate))
				break
			}
			figures, err := d.Arrive(ctx, step)
			if err != nil {
				return err
			}
			step.Buyers -= figures.Buyers
			ok := figures.Latency.P99 <= report.Milliseconds(goal) &&
				float64(figures.Failed) <= maxFailures*float64(figures.Buyers)
			d.Result.Steps = append(d.Result.Steps, report.Step{Figures: figures, Held: ok})
			d.Say("%s", d.Result.Steps[len(d.Result.Steps)-1])

			if ok {
				held, d.Result.Capacity = step.Rate, &figures
			} else {
				missed = step.Rate
				if err := Sleep(ctx, step.Duration/2); err != nil { // for its backlog of payments to pass
					return err
				}
			}
			if step.Rate *= 2; missed > 0 {
				step.Rate = (held + missed) / 2
				refined++
			}
		}
		if held == 0 && d.Result.NoCapacity == "" {
			d.Result.NoCapacity = fmt.Sprintf("no step of the ramp had a p99 within %v", goal)
		}
		return nil
	}
}
