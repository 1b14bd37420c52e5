-- Stores a cache entry. A loader must show the ticket that it read before it
-- began: an invalidation or a newer value has removed it. Safe to re-send.
-- KEYS[1]  <prefix>:cache:<key>  hash of value, fresh_until, expires and ticket; has a TTL
-- ARGV     ticket (empty: none is needed), value, milliseconds fresh, milliseconds in all,
--          the Unix milliseconds that they count from (0: now)
-- Returns  1 if it was stored, 0 if the ticket is void
local key, ticket, value, fresh, life, from = KEYS[1], ARGV[1], ARGV[2], ARGV[3], ARGV[4], tonumber(ARGV[5])

if ticket ~= '' and redis.call('HGET', key, 'ticket') ~= ticket then return 0 end
if from == 0 then
  local time = redis.call('TIME')
  from = time[1] * 1000 + math.floor(time[2] / 1000)
end
local expires = string.format('%d', from + life)
redis.call('HSET', key, 'value', value, 'fresh_until', string.format('%d', from + fresh), 'expires', expires)
redis.call('HDEL', key, 'ticket')
redis.call('PEXPIREAT', key, expires)
return 1
