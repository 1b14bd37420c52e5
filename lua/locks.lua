-- Shared by the scripts that free SET NX PX locks.

-- Frees those of the locks KEYS[first..] that are owner's, and returns how many.
-- After its lease, a lock may be someone else's.
local function unlock(first, owner)
  local owned = {}
  for n, holder in ipairs(redis.call('MGET', unpack(KEYS, first))) do
    if holder == owner then owned[#owned + 1] = KEYS[first + n - 1] end
  end
  return #owned > 0 and redis.call('DEL', unpack(owned)) or 0
end
