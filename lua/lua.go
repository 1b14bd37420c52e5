// Package lua holds the Redis scripts, one file an operation.
package lua

import (
	"embed"

	"github.com/redis/go-redis/v9"
)

//go:embed *.lua
var files embed.FS

// Each script's file opens with its keys, arguments and reply.
var (
	RateLimit  = load("ratelimit_algorithms.lua", "ratelimit.lua")
	LockExtend = load("lock_extend.lua")
	LockTTL    = load("lock_ttl.lua")
	LockFence  = load("lock_fence.lua")
	CacheFill  = load("cache_fill.lua")
	LockFree   = load("lock_free.lua")
	CacheRead  = load("cache_read.lua")
	GateClaim  = load("gate_stock.lua", "gate_claim.lua")
	GateSettle = load("gate_stock.lua", "gate_settle.lua")
	FunnelAdd  = load("funnel_add.lua")
	FunnelRead = load("funnel_read.lua")
)

// load joins shared files and an operation into one script. With the "#!lua"
// line, a Redis that is out of memory refuses a script whole, not half-way.
func load(names ...string) *redis.Script {
	source := "#!lua\n"
	for _, name := range names {
		text, err := files.ReadFile(name)
		if err != nil {
			panic(err)
		}
		source += string(text)
	}
	return redis.NewScript(source)
}
