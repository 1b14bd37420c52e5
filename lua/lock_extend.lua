-- Starts a lock's lease again, for its owner only. Safe to re-send.
-- KEYS[1]  <prefix>:lock:{name}  string, has a TTL
-- ARGV     owner token, lease in milliseconds
-- Returns  1 if it was extended, 0 if the owner did not hold it
local key, owner, lease = KEYS[1], ARGV[1], ARGV[2]

if redis.call('GET', key) ~= owner then return 0 end
return redis.call('PEXPIRE', key, lease)
