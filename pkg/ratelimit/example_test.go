package ratelimit_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

func Example() {
	client := servertest.ExampleRedis() // any go-redis client
	defer client.Close()

	store := ratelimit.New(client, ratelimit.Options{Prefix: servertest.Namespace()})
	defer store.Close()
	logins, err := store.Limiter("logins",
		ratelimit.Rule{Name: "ip", Algorithm: ratelimit.SlidingCounter, Limit: 100, Window: time.Minute},
		ratelimit.Rule{Name: "user", Algorithm: ratelimit.TokenBucket, Limit: 2, Window: time.Hour})
	if err != nil {
		panic(err)
	}
	for range 3 {
		result, err := logins.Allow(context.Background(), "192.0.2.1", "ann")
		fmt.Println(result.Allowed, result.Rule.Name, result.Remaining, result.RetryAfter.Round(time.Minute), err)
	}
	// Output:
	// true user 1 0s <nil>
	// true user 0 0s <nil>
	// false user 0 30m0s <nil>
}

func ExampleLimiter_Middleware() {
	store := ratelimit.New(nil, ratelimit.Options{}) // with no client, it limits from memory
	limiter, err := store.Limiter("api",
		ratelimit.Rule{Name: "ip", Algorithm: ratelimit.TokenBucket, Limit: 1, Window: time.Minute})
	if err != nil {
		panic(err)
	}
	balancers, _ := ratelimit.ParseNetworks("10.0.0.0/8")
	limit, err := limiter.Middleware(ratelimit.HTTPOptions{
		Keys: []ratelimit.KeyFunc{ratelimit.Proxies{Trusted: balancers}.Key},
	})
	if err != nil {
		panic(err)
	}
	handler := limit(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))

	for range 2 {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/", nil))
		fmt.Printf("%d %q\n", answer.Code, answer.Header().Get("Retry-After"))
	}
	// Output:
	// 200 ""
	// 429 "60"
}
