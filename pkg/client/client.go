// Package client calls seckill's public and admin APIs, and dispatch's.
//
// A call that meets a 429, a 503 or a broken connection is tried again, with
// growing, jittered pauses that honour Retry-After. Calls that must not happen
// twice carry an Idempotency-Key, the same on every try.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Options configure a client. The zero value is ready to use.
type Options struct {
	// HTTPClient makes the requests. The default waits 10 s for each, and keeps
	// enough connections for a crowd.
	HTTPClient *http.Client
	// RetryFor is how long after the first try another may start (30 s). If it is
	// negative, nothing is retried.
	RetryFor time.Duration
}

var defaultHTTPClient = &http.Client{Transport: &http.Transport{
	Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 1024, IdleConnTimeout: time.Minute,
}}

const tryTimeout = 10 * time.Second

// caller is what both clients are made of.
type caller struct {
	base, token string
	options     Options
}

func newCaller(baseURL, token string, options Options) caller {
	options.HTTPClient = cmp.Or(options.HTTPClient, defaultHTTPClient)
	options.RetryFor = cmp.Or(options.RetryFor, 30*time.Second)
	return caller{strings.TrimSuffix(baseURL, "/"), token, options}
}

type request struct {
	method, path string
	body         any
	key          string
	// once is for a call whose repeat would be refused.
	once bool
	// slow is for a call that only its context bounds.
	slow bool
	// into takes the body of a success as it arrives. Such a call is slow, and made once.
	into io.Writer
	sign func(header http.Header, body []byte) error
}

// errBadRequest marks a request that could not be built, which no retry mends.
var errBadRequest = errors.New("seckill: cannot make the request")

func (c caller) try(ctx context.Context, r request, body []byte) ([]byte, error) {
	if !r.slow && c.options.HTTPClient == defaultHTTPClient {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, tryTimeout)
		defer cancel()
	}
	outgoing, err := c.build(ctx, r, body)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	response, err := c.options.HTTPClient.Do(outgoing)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if r.into != nil && response.StatusCode == http.StatusOK {
		_, err := io.Copy(r.into, response.Body)
		return []byte("{}"), err
	}
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return text, err
	}
	refusal := &Error{Status: response.StatusCode}
	_ = json.Unmarshal(text, refusal) // a proxy's page leaves Code empty
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32); err == nil {
		refusal.RetryAfter = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(response.Header.Get("Retry-After")); err == nil {
		refusal.RetryAfter = time.Until(at).Round(time.Millisecond)
	}
	return nil, refusal
}

func (c caller) build(ctx context.Context, r request, body []byte) (*http.Request, error) {
	if !strings.HasPrefix(c.base, "http://") && !strings.HasPrefix(c.base, "https://") {
		return nil, errors.New("the base URL must start with http:// or https://")
	}
	if strings.ContainsFunc(c.token+r.key, unicode.IsControl) {
		return nil, errors.New("the token or the key has a control character")
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, c.base+r.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		outgoing.Header.Set("Content-Type", "application/json")
	}
	if c.token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+c.token)
	}
	if r.key != "" {
		outgoing.Header.Set("Idempotency-Key", r.key)
	}
	if r.sign != nil {
		err = r.sign(outgoing.Header, body)
	}
	return outgoing, err
}
