-- Reads a cache entry with Redis's clock, so that no copy outlives the entry.
-- KEYS[1]  <prefix>:cache:{key}  string, has a TTL
-- Returns  the time in Unix milliseconds, then, on a hit, the milliseconds left and the value
local key = KEYS[1]

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local value = redis.call('GET', key)
if not value then return { now } end
return { now, redis.call('PTTL', key), value }
