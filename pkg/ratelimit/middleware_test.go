package ratelimit_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

func TestClientAddressBehindProxies(t *testing.T) {
	trusted, err := ratelimit.ParseNetworks("10.0.0.0/8", "fd00::1")
	check(t, err)
	for _, c := range []struct{ peer, header, lines, want string }{
		{"192.0.2.9:1", "", "203.0.113.1", "192.0.2.9"},
		{"10.0.0.1:1", "", "", "10.0.0.1"},
		{"10.0.0.1:1", "", "198.51.100.6, 203.0.113.1,10.0.0.2", "203.0.113.1"},
		{"10.0.0.1:1", "", "198.51.100.6\n203.0.113.1\n10.0.0.2, ", "203.0.113.1"},
		{"10.0.0.1:1", "", "10.0.0.3, 10.0.0.2", "10.0.0.3"},
		{"10.0.0.1:1", "", "203.0.113.1:5678", "203.0.113.1"},
		{"[::ffff:10.0.0.1]:1", "", "::ffff:203.0.113.1", "203.0.113.1"},
		{"[fd00::1%eth0]:1", "", "[2001:db8:1:2::3]:5678", "2001:db8:1:2::/64"},
		{"10.0.0.1:1", "", "[2001:DB8:1:2::4]", "2001:db8:1:2::/64"},
		{"10.0.0.1:1", "", "198.51.100.6, unknown", "10.0.0.1"},
		{"10.0.0.1:1", "X-Real-IP", "203.0.113.1", "203.0.113.1"},
		{
			"10.0.0.1:1", "Forwarded",
			`for=198.51.100.6, proto=https; For="[2001:db8::1]:4711";by=10.0.0.1`, "2001:db8::/64",
		},
		{"10.0.0.1:1", "Forwarded", `for=198.51.100.6, for=_hidden`, "10.0.0.1"},
	} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.RemoteAddr, r.Header["X-Forwarded-For"] = c.peer, strings.Split(c.lines, "\n")
		if c.header != "" {
			r.Header.Set("X-Forwarded-For", "198.51.100.6") // forged
			r.Header.Set(c.header, c.lines)
		}
		if got := (ratelimit.Proxies{Trusted: trusted, Header: c.header}).Key(r); got != c.want {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}

func TestRetryAfterIsRoundedUp(t *testing.T) {
	for left, want := range map[time.Duration]string{
		1200 * time.Millisecond: "2", 200 * time.Millisecond: "1", time.Second: "1", 0: "1",
	} {
		header := http.Header{}
		if (ratelimit.Result{RetryAfter: left}).SetHeaders(header); header.Get("Retry-After") != want {
			t.Errorf("%v left gave %v", left, header)
		}
	}
}

func serve(
	t *testing.T, limiter *ratelimit.Limiter, options ratelimit.HTTPOptions,
) func(path, peer, apiKey string) *httptest.ResponseRecorder {
	limit, err := limiter.Middleware(options)
	check(t, err)
	mux := http.NewServeMux()
	for _, pattern := range []string{"/a/{id}", "/b"} {
		mux.Handle(pattern, limit(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusNoContent)
		})))
	}
	return func(path, peer, apiKey string) *httptest.ResponseRecorder {
		r, w := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		r.RemoteAddr = peer + ":1"
		r.Header.Set("X-API-Key", apiKey)
		mux.ServeHTTP(w, r)
		return w
	}
}

func TestMiddlewareLimitsByKeyAndEndpoint(t *testing.T) {
	client, options := shared(t), own()
	office, err := ratelimit.ParseNetworks("10.0.0.0/8")
	check(t, err)
	shadow, shadowed := admitting(1, ratelimit.SlidingLog, time.Hour), 0
	shadow.Shadow = true
	get := serve(t, build(t, client, options, admitting(2, ratelimit.FixedWindow, time.Hour), shadow),
		ratelimit.HTTPOptions{
			Keys: []ratelimit.KeyFunc{
				ratelimit.Combine(ratelimit.ByHeader("X-API-Key"), ratelimit.ByEndpoint), ratelimit.Everyone,
			},
			Exempt:  office,
			Cost:    func(r *http.Request) int64 { return 1 + int64(len(r.URL.RawQuery)) },
			Observe: func(_ *http.Request, result ratelimit.Result) { shadowed += len(result.Shadowed) },
		})
	for _, c := range []struct{ path, peer, key, want string }{
		{"/a/1", "192.0.2.1", "secret", "204 2 1 "},
		{"/a/1", "10.0.0.1", "secret", "204   "},
		{"/a/2", "192.0.2.2", "secret", "204 2 0 "},
		{"/a/3", "192.0.2.3", "secret", "429 2 0 3600"},
		{"/b?x", "192.0.2.1", "secret", "204 2 0 "},
		{"/b?xx", "192.0.2.1", "other", "400   "},
		{"/a/1", "192.0.2.1", "other", "204 2 1 "},
	} {
		w := get(c.path, c.peer, c.key)
		h := w.Header()
		if got := strings.Join([]string{
			strconv.Itoa(w.Code), h.Get("X-RateLimit-Limit"), h.Get("X-RateLimit-Remaining"), h.Get("Retry-After"),
		}, " "); got != c.want {
			t.Errorf("%+v gave %q", c, got)
		}
		reset, err := strconv.ParseInt(h.Get("X-RateLimit-Reset"), 10, 64)
		if err == nil && time.Until(time.Unix(reset, 0)).Round(time.Minute) != time.Hour {
			t.Errorf("%+v resets at %d", c, reset)
		}
	}
	if keys := client.Keys(t.Context(), options.Prefix+"*secret*").Val(); len(keys) > 0 || shadowed != 4 {
		t.Errorf("Redis has the keys %v, and the shadow rule refused %d", keys, shadowed)
	}
}

func TestMiddlewareHoldsRequestsInALeakyBucketsQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rule := ratelimit.Rule{Name: "all", Algorithm: ratelimit.LeakyBucket, Limit: 1, Window: time.Second, Burst: 2}
		get := serve(t, build(t, nil, ratelimit.Options{}, rule), ratelimit.HTTPOptions{
			Keys: []ratelimit.KeyFunc{ratelimit.Everyone},
			Refused: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(http.StatusTeapot)
			}),
		})
		began, got := time.Now(), make([]string, 4)
		servertest.Race(4, func(i int) {
			got[i] = strconv.Itoa(get("/b", "192.0.2.1", "").Code) + " " + time.Since(began).String()
		})
		if slices.Sort(got); !slices.Equal(got, []string{"204 0s", "204 1s", "204 2s", "418 0s"}) {
			t.Errorf("got %q", got)
		}
	})
}
