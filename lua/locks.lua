-- Shared by the scripts that free SET NX PX locks.

-- Frees a lock for its owner only: after the lease it may be someone else's.
local function unlock(key, owner)
  return redis.call('GET', key) == owner and redis.call('DEL', key) == 1
end
