package ratelimit

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// KeyFunc picks a request's key for one rule. Proxies.Key is the one for addresses.
type KeyFunc func(*http.Request) string

// Everyone counts all requests together.
func Everyone(*http.Request) string { return "" }

// ByEndpoint counts by the ServeMux pattern that matched or, outside a mux, by method and path.
func ByEndpoint(r *http.Request) string {
	if r.Pattern != "" {
		return r.Pattern
	}
	return r.Method + " " + r.URL.Path
}

// ByHeader counts by a header, such as an API key. The value is hashed, so no
// secret reaches Redis. Requests without the header count together.
func ByHeader(name string) KeyFunc {
	return func(r *http.Request) string { return digest(r.Header.Get(name)) }
}

// Combine counts by several things at once, such as user and endpoint.
func Combine(parts ...KeyFunc) KeyFunc {
	return func(r *http.Request) (key string) {
		for _, part := range parts {
			text := part(r)
			key += strconv.Itoa(len(text)) + ":" + text // the length keeps "a"+"bc" from "ab"+"c"
		}
		return key
	}
}

// HTTPOptions configure Middleware.
type HTTPOptions struct {
	// Keys has a function for each rule, in the rules' order.
	Keys []KeyFunc
	// Cost is what a request costs (1).
	Cost func(*http.Request) int64
	// Exempt clients are neither limited nor counted. Proxies tells who the client is.
	Exempt  Networks
	Proxies Proxies
	// Observe, if set, sees each decision, to count shadow refusals or outages.
	Observe func(*http.Request, Result)
	// Refused, if set, writes the 429. The rate-limit headers are already set.
	Refused http.Handler
}

// Middleware answers refused requests with 429, holds admitted ones for their
// Delay, and sets the rate-limit headers on both. A cost that can never pass is a 400.
func (l *Limiter) Middleware(options HTTPOptions) (func(http.Handler) http.Handler, error) {
	if rules := len(l.rules.Load().rules); len(options.Keys) != rules {
		return nil, fmt.Errorf("ratelimit: %d key functions for %d rules", len(options.Keys), rules)
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if len(options.Exempt) > 0 && options.Exempt.Contains(options.Proxies.Client(r)) ||
				l.admit(w, r, &options) {
				next.ServeHTTP(w, r)
			}
		})
	}, nil
}

// admit answers the request itself unless it may go on.
func (l *Limiter) admit(w http.ResponseWriter, r *http.Request, options *HTTPOptions) bool {
	keys, cost := make([]string, len(options.Keys)), int64(1)
	for i, key := range options.Keys {
		keys[i] = key(r)
	}
	if options.Cost != nil {
		cost = options.Cost(r)
	}
	result, err := l.AllowN(r.Context(), cost, keys...)
	if err == nil {
		if options.Observe != nil {
			options.Observe(r, result)
		}
		result.SetHeaders(w.Header())
		err = result.Hold(r.Context())
	}
	switch {
	case errors.Is(err, ErrCost):
		http.Error(w, "This request can never fit the rate limit.", http.StatusBadRequest)
	case err != nil:
		w.Header().Set("Retry-After", "1")
		http.Error(w, "Too many requests are waiting.", http.StatusServiceUnavailable)
	case result.Allowed:
		return true
	case options.Refused != nil:
		options.Refused.ServeHTTP(w, r)
	default:
		http.Error(w, "Too many requests.", http.StatusTooManyRequests)
	}
	return false
}

// SetHeaders writes X-RateLimit-Limit, -Remaining and -Reset (Unix seconds) and,
// for a refusal, Retry-After. Times are rounded up, so a client that obeys them passes.
func (r Result) SetHeaders(header http.Header) {
	const roundUp = time.Second - 1
	if !r.Allowed {
		header.Set("Retry-After", strconv.FormatInt(max(1, int64((r.RetryAfter+roundUp)/time.Second)), 10))
	}
	if r.Rule.Name != "" {
		header.Set("X-RateLimit-Limit", strconv.FormatInt(r.Rule.Limit, 10))
		header.Set("X-RateLimit-Remaining", strconv.FormatInt(r.Remaining, 10))
		header.Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Add(r.ResetAfter+roundUp).Unix(), 10))
	}
}
