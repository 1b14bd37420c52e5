package ratelimit_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"pgregory.net/rapid"

	"github.com/seckill-go/seckill/pkg/ratelimit"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

// model works a key's usage out afresh from the list of calls that were charged.
// Its times are seconds, and its window is a thousand of them.
type model struct {
	rule    ratelimit.Rule
	charges []charge
}

type charge struct{ at, cost float64 }

const window = 1000

func (m *model) used(now float64) (used float64) {
	var last float64 // the window's start, or the last drain
	drain := func(to float64) { used, last = max(0, used-(to-last)*float64(m.rule.Limit)/window), to }
	for _, c := range m.charges {
		switch m.rule.Algorithm {
		case ratelimit.FixedWindow:
			if c.at >= last+window {
				last = c.at
			}
			if now < last+window {
				used += c.cost
			}
		case ratelimit.SlidingLog:
			if now < c.at+window {
				used += c.cost
			}
		case ratelimit.SlidingCounter: // as if spread evenly over its sub-window
			const step = window / 10
			used += c.cost * min(1, max(0, (math.Floor(c.at/step)*step+step-(now-window))/step))
		default:
			drain(c.at)
			used += c.cost
		}
	}
	if m.rule.Algorithm == ratelimit.TokenBucket || m.rule.Algorithm == ratelimit.LeakyBucket {
		drain(now)
	}
	return used
}

func (m *model) capacity() float64 {
	switch m.rule.Algorithm {
	case ratelimit.TokenBucket:
		return float64(m.rule.Burst)
	case ratelimit.LeakyBucket:
		return float64(m.rule.Burst + 1)
	default:
		return float64(m.rule.Limit)
	}
}

func (m *model) room(now float64) float64 { return m.capacity() - m.used(now) }

// clock makes the real script read our time in place of Redis's.
type clock struct {
	passThrough
	now float64
}

func (c *clock) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		switch args := cmd.Args(); cmd.Name() {
		case "evalsha":
			args[1] = strings.Repeat("0", 40) // unknown, so the source follows
		case "eval":
			args[1] = strings.Replace(args[1].(string), "redis.call('TIME')", fmt.Sprintf("{ %.0f, 0 }", c.now), 1)
		}
		return next(ctx, cmd)
	}
}

// advance moves the clock, and the keys' TTLs with it.
func (c *clock) advance(t *rapid.T, client *redis.Client, prefix string, seconds float64) {
	c.now += seconds
	for _, key := range client.Keys(t.Context(), prefix+"*").Val() {
		ttl := client.PTTL(t.Context(), key).Val()
		if ttl == -1 {
			t.Fatalf("%s has no TTL", key)
		}
		client.PExpire(t.Context(), key, ttl-time.Duration(seconds)*time.Second)
	}
}

// The limits and steps are such that every figure is exact in binary.
func TestRulesAgreeWithTheirModels(t *testing.T) {
	for _, algorithm := range algorithms {
		t.Run(string(algorithm), func(t *testing.T) {
			client, c := servertest.Redis(t, servertest.RedisURL(t)), new(clock)
			client.AddHook(c)
			rapid.Check(t, func(t *rapid.T) {
				prefix := servertest.Namespace()
				defer c.advance(t, client, prefix, 1e6)
				c.now = 1_800_000_000
				var rules []ratelimit.Rule
				for i := range rapid.IntRange(1, 3).Draw(t, "rules") {
					rule := ratelimit.Rule{
						Name: fmt.Sprint(i), Algorithm: algorithm, Window: window * time.Second,
						Limit: 4 << rapid.IntRange(0, 2).Draw(t, "limit"),
						Burst: rapid.Int64Range(3, 9).Draw(t, "burst"),
					}
					if i > 0 {
						rule.Algorithm = rapid.SampledFrom(algorithms).Draw(t, "algorithm")
						rule.Shadow = rapid.Bool().Draw(t, "shadow")
					}
					rules = append(rules, rule)
				}
				models := map[string]*model{}
				for range 30 {
					c.advance(t, client, prefix,
						125*rapid.SampledFrom([]float64{0, 0, 0, 1, 1, 2, 3, 8, 9}).Draw(t, "step"))
					var keys []string
					var applied []*model
					for _, rule := range rules {
						key := rapid.SampledFrom([]string{"a", "a", "b"}).Draw(t, "key")
						if models[rule.Name+key] == nil {
							models[rule.Name+key] = &model{rule: rule}
						}
						keys, applied = append(keys, key), append(applied, models[rule.Name+key])
					}
					// A new Store is another process, with no refusals in memory.
					limiter, err := ratelimit.New(client, ratelimit.Options{Prefix: prefix, Timeout: patient}).
						Limiter("model", rules...)
					if err != nil {
						t.Fatal(err)
					}
					cost := rapid.Int64Range(1, 3).Draw(t, "cost")
					result, err := limiter.AllowN(t.Context(), cost, keys...)
					if err != nil || result.Degraded != nil {
						t.Fatal(err, result.Degraded)
					}
					compare(t, result, applied, c.now, float64(cost))
				}
			})
		})
	}
}

func compare(t *rapid.T, got ratelimit.Result, models []*model, now, cost float64) {
	const instant = 1e-3
	fitsAt := func(at float64) bool {
		for _, m := range models {
			if !m.rule.Shadow && m.room(at) < cost {
				return false
			}
		}
		return true
	}
	if got.Allowed != fitsAt(now) {
		t.Fatalf("got %+v, and the model says otherwise", got)
	}
	if retry := now + got.RetryAfter.Seconds(); !got.Allowed && (fitsAt(retry-instant) || !fitsAt(retry+instant)) {
		t.Fatalf("RetryAfter %v is not the first moment that the call fits", got.RetryAfter)
	}

	var shadowed []string
	var reported *model
	delay, least := 0.0, math.Inf(1)
	for _, m := range models {
		if m.rule == got.Rule {
			reported = m
		}
		if m.room(now) < cost && m.rule.Shadow {
			shadowed = append(shadowed, m.rule.Name)
		} else if got.Allowed {
			if m.rule.Algorithm == ratelimit.LeakyBucket && !m.rule.Shadow {
				delay = max(delay, m.used(now)*window/float64(m.rule.Limit))
			}
			m.charges = append(m.charges, charge{now, cost})
		}
		if !m.rule.Shadow {
			least = min(least, m.room(now))
		}
	}
	room, reset := reported.room(now), now+got.ResetAfter.Seconds()
	switch {
	case fmt.Sprint(got.Shadowed) != fmt.Sprint(shadowed) || math.Abs(got.Delay.Seconds()-delay) > instant:
		t.Fatalf("got %+v, want the shadows %v and a delay of %v s", got, shadowed, delay)
	case got.Remaining != int64(room) || got.Allowed && room != least || !got.Allowed && room >= cost:
		t.Fatalf("got %+v; that rule has room for %v, and the tightest for %v", got, room, least)
	case reported.used(reset+instant) > 0 || reported.used(reset-instant) == 0:
		t.Fatalf("ResetAfter %v is not when the rule falls unused", got.ResetAfter)
	}
}
