-- Frees a lock for its owner only. Safe to re-send.
-- KEYS[1]  <prefix>:lock:{name}  string, has a TTL
-- ARGV[1]  owner token
-- Returns  1 if it was freed, 0 if the owner did not hold it
local key, owner = KEYS[1], ARGV[1]

if redis.call('GET', key) ~= owner then return 0 end
return redis.call('DEL', key)
