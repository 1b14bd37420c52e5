package program

import (
	"context"
	"errors"
	"log/slog"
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
func Repeat(
	ctx context.Context, log *slog.Logger, name string, interval time.Duration, step func(context.Context) error,
) {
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
