package ratelimit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"
)

// Algorithm is how a rule counts.
type Algorithm string

const (
	// FixedWindow admits Limit in a window that starts with the first call.
	FixedWindow Algorithm = "fixed_window"
	// SlidingLog admits Limit in any window, exactly, and stores each call.
	SlidingLog Algorithm = "sliding_log"
	// SlidingCounter approximates SlidingLog with ten sub-windows, the oldest weighted.
	SlidingCounter Algorithm = "sliding_counter"
	// TokenBucket admits Burst at once, and refills at Limit a window.
	TokenBucket Algorithm = "token_bucket"
	// LeakyBucket spaces calls evenly at Limit a window. Up to Burst wait their turn.
	LeakyBucket Algorithm = "leaky_bucket"
)

var algorithms = []Algorithm{FixedWindow, SlidingLog, SlidingCounter, TokenBucket, LeakyBucket}

// initials stand for the algorithms in Redis keys, where every byte is hashed several times a call.
var initials = map[Algorithm]string{
	FixedWindow: "fw", SlidingLog: "sl", SlidingCounter: "sc", TokenBucket: "tb", LeakyBucket: "lb",
}

// MaxRules is the most rules that one Limiter takes.
const MaxRules = 15

const (
	maxLimit    = 1_000_000_000
	maxLogLimit = 10_000
	maxWindow   = 366 * 24 * time.Hour
	maxRefill   = 100 * maxWindow
)

// validName keeps names from reaching into the structure of a Redis key.
var validName = regexp.MustCompile(`^[\w./-]{1,100}$`)

// Rule is one limit. Usage is kept by Name, Algorithm and Window, so it
// survives a change of Limit, Burst or Shadow.
type Rule struct {
	// Name tells a limiter's rules apart: 1 to 100 letters, digits or _ . / -
	Name      string
	Algorithm Algorithm
	// Limit is the units admitted in each Window.
	Limit  int64
	Window time.Duration
	// Burst is a token bucket's size, or the length of a leaky bucket's queue.
	// Zero means Limit. The other algorithms ignore it.
	Burst int64
	// Shadow reports in Result.Shadowed what the rule would refuse, and refuses nothing.
	Shadow bool
}

// RuleError names the field that makes a Rule invalid.
type RuleError struct{ Field, Problem string }

func (e *RuleError) Error() string { return e.Field + " " + e.Problem }

// Validate returns a *RuleError if the rule is invalid.
func (r Rule) Validate() error {
	switch {
	case !validName.MatchString(r.Name):
		return &RuleError{"name", "must be 1 to 100 letters, digits or _ . / -"}
	case !slices.Contains(algorithms, r.Algorithm):
		return &RuleError{"algorithm", fmt.Sprintf("must be one of %v", algorithms)}
	case r.Limit < 1 || r.Limit > maxLimit:
		return &RuleError{"limit", fmt.Sprintf("must be 1 to %d", maxLimit)}
	case r.Algorithm == SlidingLog && r.Limit > maxLogLimit:
		return &RuleError{"limit", fmt.Sprintf("must be at most %d for %s, which stores every call: use %s",
			maxLogLimit, SlidingLog, SlidingCounter)}
	case r.Window < time.Millisecond || r.Window > maxWindow:
		return &RuleError{"window", "must be 1ms to 366 days"}
	case r.Burst < 0 || r.Burst > maxLimit:
		return &RuleError{"burst", fmt.Sprintf("must be 1 to %d", maxLimit)}
	case r.drain(float64(r.capacity())) > float64(maxRefill):
		return &RuleError{"burst", "must refill within 100 years"}
	}
	return nil
}

// MaxDelay is the longest that the rule makes an admitted call wait.
func (r Rule) MaxDelay() time.Duration {
	if r.Algorithm != LeakyBucket {
		return 0
	}
	return time.Duration(r.drain(float64(r.capacity() - 1)))
}

// capacity is the most units that the rule admits at once.
func (r Rule) capacity() int64 {
	switch r.Algorithm {
	case TokenBucket:
		return cmp.Or(r.Burst, r.Limit)
	case LeakyBucket:
		return cmp.Or(r.Burst, r.Limit) + 1 // the queue, and the call that needs none
	default:
		return r.Limit
	}
}

// drain is the nanoseconds that units take at the rule's rate.
func (r Rule) drain(units float64) float64 { return units * float64(r.Window) / float64(r.Limit) }
