// Package deadline lets calls that start together share one timer. A timer and
// a context for each would cost a crowd more than most of its calls do.
package deadline

import (
	"context"
	"sync/atomic"
	"time"
)

// Source hands out contexts that last for Timeout, or up to Slack longer.
type Source struct {
	Timeout, Slack time.Duration

	latest atomic.Pointer[context.Context]
}

// From is a context for a call that began at now.
func (s *Source) From(now time.Time) context.Context {
	if latest := s.latest.Load(); latest != nil {
		if at, _ := (*latest).Deadline(); at.Sub(now) >= s.Timeout {
			return *latest
		}
	}
	ctx, cancel := context.WithDeadline(context.Background(), now.Add(s.Timeout+s.Slack))
	_ = cancel // it is left to run out
	s.latest.Store(&ctx)
	return ctx
}
