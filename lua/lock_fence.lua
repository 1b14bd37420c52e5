-- Draws a fencing token, for a lock's owner only. A re-send skips a number.
-- A token is never below Redis's clock in microseconds, so tokens go on rising
-- after the counter has expired or been lost.
-- KEYS[1]  <prefix>:lock:{name}        string, has a TTL
-- KEYS[2]  <prefix>:lock:{name}:fence  the last token; string, has a TTL
-- ARGV     owner token, a number that the token must reach, the counter's TTL in milliseconds
-- Returns  the token, or 0 if the owner does not hold the lock
local key, counter = KEYS[1], KEYS[2]
local owner, at_least, ttl = ARGV[1], tonumber(ARGV[2]), ARGV[3]

if redis.call('GET', key) ~= owner then return 0 end
local time = redis.call('TIME')
local token = math.max(at_least, (redis.call('GET', counter) or 0) + 1, time[1] * 1000000 + time[2])
redis.call('SET', counter, string.format('%d', token), 'PX', ttl)
return token
