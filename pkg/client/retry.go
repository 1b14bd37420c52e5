package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// failure is what a failed try says about its request.
type failure int

const (
	// refused: this try did nothing, and another would do no better.
	refused failure = iota
	// limited: this try did nothing, and a later one may succeed.
	limited
	// decided: the service looked the key up and refused, so no try has taken effect.
	decided
	// unknown: this try may have taken effect.
	unknown
)

func classify(err error) failure {
	refusal, answered := errors.AsType[*Error](err)
	switch {
	case errors.Is(err, errBadRequest):
		return refused
	case !answered || refusal.Status >= http.StatusInternalServerError:
		return unknown
	case refusal.Status == http.StatusTooManyRequests:
		return limited
	case refusal.Status == http.StatusConflict:
		return decided
	}
	return refused
}

// tries is the history of one call.
type tries struct {
	last       error
	mayHaveRun bool
}

// failed notes a try that failed, and tells the backoff whether and when to try again.
func (t *tries) failed(err error, r request, options Options) error {
	t.last = err
	retry := false
	switch classify(err) {
	case limited:
		retry = true
	case decided:
		t.mayHaveRun = false
	case unknown:
		t.mayHaveRun = true
		retry = !r.once
	}
	if !retry || options.RetryFor < 0 {
		return backoff.Permanent(err)
	}
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.RetryAfter > 0 {
		jitter := rand.N(min(refusal.RetryAfter/2, 5*time.Second)) // never sooner, and not all at once
		return &backoff.RetryAfterError{Duration: refusal.RetryAfter + jitter}
	}
	return err
}

// giveUp is the error of a call that will not be tried again.
func (t *tries) giveUp(ctx context.Context, r request) error {
	err := t.last
	if ctx.Err() != nil && !errors.Is(err, ctx.Err()) {
		err = fmt.Errorf("%w after %w", ctx.Err(), err)
	}
	if t.mayHaveRun && r.key != "" {
		return &UnknownOutcome{Key: r.key, Err: err}
	}
	return err
}

func call[T any](ctx context.Context, c caller, r request) (answer T, err error) {
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return answer, err
		}
	}
	var history tries
	pauses := &backoff.ExponentialBackOff{
		InitialInterval: 100 * time.Millisecond, MaxInterval: 5 * time.Second, Multiplier: 2, RandomizationFactor: 0.5,
	}
	text, err := backoff.Retry(ctx, func() ([]byte, error) {
		text, err := c.try(ctx, r, body)
		if err != nil {
			return nil, history.failed(err, r, c.options)
		}
		return text, nil
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(c.options.RetryFor))
	if err != nil {
		return answer, history.giveUp(ctx, r)
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		history = tries{last: fmt.Errorf("seckill: the answer is not this API's: %w", err), mayHaveRun: true}
		return answer, history.giveUp(ctx, r)
	}
	return answer, nil
}
