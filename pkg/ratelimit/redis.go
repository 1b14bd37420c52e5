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
	maxBatch    = 512
	verdictSize = 28
)

// decide runs a batch in Redis or, if that fails, by the Fallback.
func (s *Store) decide(set *ruleSet, calls []*batch.Call[request, Result]) error {
	sent := time.Now()
	verdicts, err := s.runScript(set, calls)
	for i, call := range calls {
		if err != nil {
			call.Out = s.fallBack(set, call.In)
			call.Out.Degraded = err
			continue
		}
		var rule int
		call.Out, rule = set.parseVerdict(verdicts[i*verdictSize:])
		if !call.Out.Allowed {
			s.refusals.remember(set, rule, call.In, call.Out, sent)
		}
	}
	return nil
}

func (s *Store) fallBack(set *ruleSet, call request) Result {
	switch s.options.Fallback {
	case RefuseAll:
		return Result{RetryAfter: time.Second}
	case AdmitAll:
		return Result{Allowed: true}
	default:
		return s.buckets.decide(set, call)
	}
}

func (s *Store) runScript(set *ruleSet, calls []*batch.Call[request, Result]) ([]byte, error) {
	receiptTTL := time.Second + s.options.Timeout // it outlasts every re-send
	id := rand.Text()
	keys := append(make([]string, 0, 1+len(calls)*len(set.rules)), set.prefix+id)
	var rules, costs []byte // packed as RULE and COST in ratelimit.lua
	for i, rule := range set.rules {
		keyed := calls
		if !slices.ContainsFunc(calls, func(c *batch.Call[request, Result]) bool {
			return c.In.keys[i] != calls[0].In.keys[i]
		}) {
			keyed = calls[:1]
		}
		for _, call := range keyed {
			keys = append(keys, set.rulePrefixes[i]+call.In.keys[i])
		}
		rules = appendDoubles(append(append(rules, rule.Algorithm...), 0),
			rule.Limit, rule.Window.Microseconds(), rule.capacity())
		rules = append(rules, flag(rule.Shadow), flag(len(keyed) == 1))
	}
	for _, call := range calls {
		cost := call.In.cost
		if call.In.peek {
			cost = -cost
		}
		costs = appendDoubles(costs, cost)
	}
	reply, err := lua.RateLimit.Run(context.Background(), s.client,
		keys, id, receiptTTL.Milliseconds(), rules, costs).Text()
	return []byte(reply), err
}

func appendDoubles(packed []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		packed = binary.LittleEndian.AppendUint64(packed, math.Float64bits(float64(n)))
	}
	return packed
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// parseVerdict reads the VERDICT of ratelimit.lua, and returns the index of its rule too.
func (set *ruleSet) parseVerdict(verdict []byte) (Result, int) {
	double := func(at int) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(verdict[at:])) }
	micros := func(at int) time.Duration { return time.Duration(math.Ceil(double(at))) * time.Microsecond }

	result := Result{Allowed: verdict[0] == 1, Remaining: max(0, int64(double(4))), ResetAfter: micros(20)}
	rule := int(verdict[1]) - 1
	if rule >= 0 {
		result.Rule = set.rules[rule]
	}
	if result.Allowed {
		result.Delay = micros(12)
	} else {
		result.RetryAfter = micros(12)
	}
	shadows := binary.LittleEndian.Uint16(verdict[2:])
	for i := range set.rules {
		if shadows&(1<<i) != 0 {
			result.Shadowed = append(result.Shadowed, set.rules[i].Name)
		}
	}
	return result, rule
}
