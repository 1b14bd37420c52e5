package crowd

import (
	"fmt"
	"runtime"
	"syscall"
	"time"
)

const (
	pulse = 10 * time.Millisecond
	// The drill was the bottleneck if it used this share of its cores, or was kept waiting for that share of the time.
	busyShare, lateShare = 0.8, 0.25
)

// watchStrain watches the drill's own process. The function it returns stops
// that, and says why the drill was the bottleneck, if it was.
func watchStrain() func() string {
	began, usedBefore := time.Now(), processorTime()
	stop, lateness := make(chan struct{}), make(chan time.Duration)
	go func() {
		var late time.Duration
		for {
			due := time.Now().Add(pulse)
			select {
			case <-time.After(pulse):
				late += time.Since(due)
			case <-stop:
				lateness <- late
				return
			}
		}
	}()
	return func() string {
		close(stop)
		took, cores := time.Since(began).Seconds(), runtime.GOMAXPROCS(0)
		busy, late := (processorTime()-usedBefore).Seconds()/took/float64(cores), (<-lateness).Seconds()/took
		switch {
		case busy > busyShare:
			return fmt.Sprintf("it used %.0f%% of its processor time (cores: %d)", 100*busy, cores)
		case late > lateShare:
			return fmt.Sprintf("it waited for a processor %.0f%% of the time", 100*late)
		}
		return ""
	}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
