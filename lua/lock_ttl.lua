-- Reads what is left of a lock's lease, for its owner only.
-- KEYS[1]  <prefix>:lock:{name}  string, has a TTL
-- ARGV[1]  owner token
-- Returns  the milliseconds left, or 0 if the owner does not hold it
local key, owner = KEYS[1], ARGV[1]

if redis.call('GET', key) ~= owner then return 0 end
return redis.call('PTTL', key)
