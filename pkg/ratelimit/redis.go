package ratelimit

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/seckill-go/seckill/lua"
	"github.com/seckill-go/seckill/pkg/batch"
)

const (
	// maxBatch x MaxRules stays under the 8,000 values that Lua can unpack.
	maxBatch     = 512
	redisTimeout = 100 * time.Millisecond
	// receiptTTL outlasts every re-send, since those end with redisTimeout.
	receiptTTL  = time.Second
	verdictSize = 28
)

// decide runs a batch in Redis or, if that fails, in memory.
func (l *Limiter) decide(calls []*batch.Call[request, Result]) error {
	sent := time.Now()
	verdicts, err := l.runScript(calls)
	for i, call := range calls {
		if err != nil {
			call.Out = l.store.buckets.decide(l, call.In)
			continue
		}
		var rule int
		call.Out, rule = l.parseVerdict(verdicts[i*verdictSize:])
		if !call.Out.Allowed {
			l.store.refusals.remember(l, rule, call.In, call.Out, sent)
		}
	}
	return nil
}

func (l *Limiter) runScript(calls []*batch.Call[request, Result]) ([]byte, error) {
	id := rand.Text()
	keys := append(make([]string, 0, 1+len(calls)*len(l.rules)), l.prefix+"batch:"+id)
	args := append(make([]any, 0, 3+6*len(l.rules)+len(calls)), id, receiptTTL.Milliseconds(), len(l.rules))
	for i, rule := range l.rules {
		keyed := calls
		if !slices.ContainsFunc(calls, func(c *batch.Call[request, Result]) bool { return c.In.keys[i] != calls[0].In.keys[i] }) {
			keyed = calls[:1]
		}
		for _, call := range keyed {
			keys = append(keys, l.rulePrefixes[i]+call.In.keys[i])
		}
		args = append(args, string(rule.Algorithm), rule.Limit, rule.Window.Microseconds(), rule.capacity(), rule.Shadow, len(keyed))
	}
	for _, call := range calls {
		args = append(args, call.In.cost)
	}
	ctx, cancel := context.WithTimeout(context.Background(), redisTimeout)
	defer cancel()
	reply, err := lua.RateLimit.Run(ctx, l.store.client, keys, args...).Text()
	return []byte(reply), err
}

// parseVerdict reads the VERDICT of ratelimit.lua, and returns the index of its rule too.
func (l *Limiter) parseVerdict(verdict []byte) (Result, int) {
	double := func(at int) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(verdict[at:])) }
	micros := func(at int) time.Duration { return time.Duration(math.Ceil(double(at))) * time.Microsecond }

	result := Result{Allowed: verdict[0] == 1, Remaining: max(0, int64(double(4))), ResetAfter: micros(20)}
	rule := int(verdict[1]) - 1
	if rule >= 0 {
		result.Rule = l.rules[rule]
	}
	if result.Allowed {
		result.Delay = micros(12)
	} else {
		result.RetryAfter = micros(12)
	}
	shadows := binary.LittleEndian.Uint16(verdict[2:])
	for i := range l.rules {
		if shadows&(1<<i) != 0 {
			result.Shadowed = append(result.Shadowed, l.rules[i].Name)
		}
	}
	return result, rule
}
