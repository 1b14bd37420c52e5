-- Reads a sale's funnel at one instant. It writes nothing.
-- KEYS     the points, addresses and buyers of funnel_add.lua
-- ARGV[1]  how many of each set to give
-- Returns  {{the second now}, {point...}, {address, times...}, {buyer, times...}}
local function most_refused(set) return redis.call('ZRANGE', set, 0, ARGV[1] - 1, 'REV', 'WITHSCORES') end

return {{redis.call('TIME')[1]}, redis.call('LRANGE', KEYS[1], 0, -1), most_refused(KEYS[2]), most_refused(KEYS[3])}
