package load

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seckill-go/seckill/services/drill/internal/report"
)

const (
	sampleInterval = 250 * time.Millisecond
	// maxSilence is how long every purchase may fail before the drill gives up.
	maxSilence = 2 * time.Minute
)

// watch samples the answers and the stock, and shows progress, until stop is called.
func (d *Drill) watch(ctx context.Context, abort context.CancelCauseFunc) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var (
		loops sync.WaitGroup
		stock atomic.Pointer[report.Stock]
	)
	loops.Go(func() { // apart, because an outage holds it up
		for ok := true; ok; ok = Sleep(ctx, sampleInterval/2) == nil {
			if item, err := d.item(ctx); err == nil {
				stock.Store(&report.Stock{Available: item.Available, Held: item.Held, Sold: item.Sold})
			}
		}
	})
	last := d.Now()
	d.Sample(last) // drops the probe's answers
	loops.Go(func() {
		for silence := time.Duration(0); Sleep(ctx, sampleInterval) == nil; {
			now := d.Now()
			sample := report.Sample{At: now.Seconds(), Figures: d.Sample(now - last), Stock: stock.Swap(nil)}
			d.Result.Samples = append(d.Result.Samples, sample)
			d.progress.Show(sample)
			if sample.Rate > 0 {
				silence = 0
			} else if silence += now - last; silence > maxSilence && sample.Failed > 0 {
				abort(fmt.Errorf("no purchase has been answered for %v", maxSilence))
			}
			last = now
		}
	})
	return func() { cancel(); loops.Wait() }
}
