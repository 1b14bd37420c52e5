// Command plot offers the same calls to each rate-limit algorithm on a real
// Redis, and prints an SVG of what each admitted:
//
//	deploy/servers.sh go run ./test/plot > docs/algorithms.svg
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/pkg/redisconn"
	"github.com/seckill-go/seckill/pkg/servers"
)

const (
	span, left, perSecond, rowHeight = 5, 130, 140, 46
	grey, blue                       = "#c4c9d0", "#0b62c4"
)

var algorithms = []ratelimit.Algorithm{
	ratelimit.FixedWindow, ratelimit.SlidingLog, ratelimit.SlidingCounter, ratelimit.TokenBucket, ratelimit.LeakyBucket,
}

// offered is one call, and then 50 a second from 0.7 s to 3.5 s.
func offered() []time.Duration {
	calls := []time.Duration{0}
	for at := 710 * time.Millisecond; at < 3500*time.Millisecond; at += 20 * time.Millisecond {
		calls = append(calls, at)
	}
	return calls
}

// run returns when each admitted call went ahead, by algorithm.
func run(ctx context.Context) (map[ratelimit.Algorithm][]time.Duration, error) {
	server, err := servers.StartRedis(ctx)
	if err != nil {
		return nil, err
	}
	defer server.Stop()
	client, err := redisconn.Open(server.URL, slog.Default())
	if err != nil {
		return nil, err
	}
	defer client.Close()

	store := ratelimit.New(client, ratelimit.Options{})
	admitted, began := map[ratelimit.Algorithm][]time.Duration{}, time.Now()
	for _, at := range offered() {
		time.Sleep(at - time.Since(began))
		for _, algorithm := range algorithms {
			limiter, err := store.Limiter("plot",
				ratelimit.Rule{Name: "all", Algorithm: algorithm, Limit: 10, Window: time.Second})
			if err != nil {
				return nil, err
			}
			result, err := limiter.Allow(ctx, "")
			if err := cmp.Or(err, result.Degraded); err != nil {
				return nil, err
			}
			if result.Allowed {
				admitted[algorithm] = append(admitted[algorithm], time.Since(began)+result.Delay)
			}
		}
	}
	return admitted, nil
}

func main() {
	admitted, err := run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	axis := (len(algorithms)+1)*rowHeight + 14
	fmt.Printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 880 %d" font-family="sans-serif" font-size="14">
<title>Calls admitted by each algorithm at 10 a second</title>
<rect width="100%%" height="100%%" fill="#fff"/>
`, axis+30)
	for second := range span + 1 {
		fmt.Printf(`<path d="M%d 8V%d" stroke="#e4e7eb"/><text x="%[1]d" y="%[3]d" text-anchor="middle">%d s</text>`+
			"\n", left+second*perSecond, axis, axis+18, second)
	}
	row(0, "offered", grey, offered())
	for i, algorithm := range algorithms {
		row(i+1, string(algorithm), blue, admitted[algorithm])
	}
	fmt.Println("</svg>")
}

func row(n int, name, colour string, calls []time.Duration) {
	top, ticks := 16+n*rowHeight, ""
	for _, at := range calls {
		ticks += fmt.Sprintf("M%.1f %dv28", left+at.Seconds()*perSecond, top)
	}
	fmt.Printf(`<text x="8" y="%d">%s</text><text x="872" y="%[1]d" `+
		`text-anchor="end">%[3]d</text><path d="%s" stroke="%s" stroke-width="1.6"/>`+"\n",
		top+19, name, len(calls), ticks, colour)
}
