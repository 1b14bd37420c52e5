package program

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"
)

const (
	stepTimeout   = 4 * time.Second
	retryInterval = 500 * time.Millisecond
)

// ErrMore makes Repeat go on at once.
var ErrMore = errors.New("there is more to do")

// Repeat runs step at intervals, for up to 4 s each time, until ctx ends. It logs
// when step starts and stops failing.
func Repeat(ctx context.Context, log *slog.Logger, name string, interval time.Duration, step func(context.Context) error) {
	for failing := false; ; {
		stepCtx, cancel := context.WithTimeout(ctx, stepTimeout)
		err := step(stepCtx)
		cancel()
		pause := interval
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, ErrMore):
			continue
		case err != nil:
			if !failing {
				log.Warn("the "+name+" is failing", "error", err)
			}
			pause = max(interval, retryInterval)
		case failing:
			log.Info("the " + name + " is working again")
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// Bell spares a loop from asking MySQL for work at every turn. The zero value is ready to use.
type Bell struct{ rung atomic.Bool }

// Ring says that this process has left work.
func (b *Bell) Ring() { b.rung.Store(true) }

// Step is a step for Repeat that runs work when the bell has rung, and every so
// often for what other processes left behind.
func (b *Bell) Step(every time.Duration, work func(context.Context) (more bool, err error)) func(context.Context) error {
	var drained time.Time
	return func(ctx context.Context) error {
		if !b.rung.Swap(false) && time.Since(drained) < every {
			return nil
		}
		drained = time.Time{}
		more, err := work(ctx)
		switch {
		case err != nil:
			return err
		case more:
			return ErrMore
		}
		drained = time.Now()
		return nil
	}
}
