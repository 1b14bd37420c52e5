package crowd

import (
	"context"
	"sync"
	"time"
)

// Wave is a run of new buyers. It ends at the first of its bounds.
type Wave struct {
	// Buyers and Duration are bounds, unless they are 0.
	Buyers   int
	Duration time.Duration
	// Rate is buyers a second, who come however slow the answers are. At 0, the
	// next comes as soon as a connection is free.
	Rate int
	// Spike is how many are already waiting when a wave with a Rate begins.
	Spike int
}

// Arrive sends a wave, or as much of it as comes before ctx ends, and returns
// once its buyers have had their first answers.
func (c *Crowd) Arrive(ctx context.Context, wave Wave) (Figures, error) {
	var answered sync.WaitGroup
	began, first := c.Now(), c.arrived
	c.beginWave()
	strain := watchStrain()
	for n := 0; ctx.Err() == nil && c.ctx.Err() == nil &&
		c.arrived < c.Tokens.Len() && (wave.Buyers == 0 || n < wave.Buyers); n++ {
		buy := request{buyer: c.arrived, wave: &answered}
		due := c.Now()
		if wave.Rate > 0 {
			due = began + time.Duration(max(0, n-wave.Spike))*time.Second/time.Duration(wave.Rate)
			buy.planned = due
		}
		if wave.Duration > 0 && due-began >= wave.Duration {
			break
		}
		if wave.Rate > 0 {
			time.Sleep(due - c.Now())
		}
		c.arrive(buy)
		c.arrived++
	}
	err := c.await(&answered)
	figures := c.endWave(c.Now() - began)
	figures.Buyers, figures.PlannedRate, figures.Bottleneck = c.arrived-first, wave.Rate, strain()
	return figures, err
}
