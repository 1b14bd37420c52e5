-- Reads a cache entry with Redis's clock. Unless the value is fresh, the caller
-- also gets the ticket that cache_fill.lua will ask for. Safe to re-send.
-- KEYS[1]  <prefix>:cache:<key>  hash of value, fresh_until, expires and ticket; has a TTL
-- ARGV     a new ticket, and how many milliseconds it must last
-- Returns  now, fresh_until, expires (Unix milliseconds; 0 without a value), value, ticket
local key, new_ticket, ticket_ttl = KEYS[1], ARGV[1], tonumber(ARGV[2])

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local fresh_until, expires, value, ticket = unpack(redis.call('HMGET', key, 'fresh_until', 'expires', 'value', 'ticket'))
fresh_until, expires = tonumber(fresh_until or 0), tonumber(expires or 0)
if fresh_until <= now then
  ticket = ticket or new_ticket
  redis.call('HSET', key, 'ticket', ticket)
  if redis.call('PTTL', key) < ticket_ttl then redis.call('PEXPIRE', key, ticket_ttl) end
end
return { now, fresh_until, expires, expires > now and value or '', ticket or '' }
