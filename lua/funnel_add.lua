-- Adds one instance's report to a sale's funnel. Safe to re-send: a report is
-- taken only if its number is above the last one from that instance.
-- KEYS[1]  <ns>:funnel:{sale}:points     list, a point for each second with news:
--                                        "second version available held sold total..."
-- KEYS[2]  <ns>:funnel:{sale}:addresses  sorted set, by times refused
-- KEYS[3]  <ns>:funnel:{sale}:buyers     the same
-- KEYS[4]  <ns>:funnel:{sale}:from:<instance>  string; all four have a TTL
-- ARGV     report number, TTL in seconds, most points, most members of a set,
--          "version available held sold count...",
--          set (2 or 3), times refused and member, for each one refused most
-- Returns  "added" | "known"
local points, from = KEYS[1], KEYS[4]
local number, ttl, most_points, most_members = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local SECOND, VERSION, SOLD = 1, 2, 5

if tonumber(number) <= tonumber(redis.call('GET', from) or 0) then return 'known' end
redis.call('SET', from, number, 'EX', ttl)

local function parse(text)
  local numbers = {}
  for word in text:gmatch('%S+') do numbers[#numbers + 1] = tonumber(word) end
  return numbers
end

local point = parse(redis.call('TIME')[1] .. ' ' .. ARGV[5])
local last = parse(redis.call('LINDEX', points, -1) or '0 0')
if last[VERSION] > point[VERSION] then -- another instance saw newer stock
  for i = VERSION, SOLD do point[i] = last[i] end
end
for i = SOLD + 1, #point do point[i] = point[i] + (last[i] or 0) end
if last[SECOND] >= point[SECOND] then
  point[SECOND] = last[SECOND]
  redis.call('RPOP', points)
end
for i = 1, #point do point[i] = string.format('%d', point[i]) end
redis.call('RPUSH', points, table.concat(point, ' '))
redis.call('LTRIM', points, -most_points, -1)

for i = 6, #ARGV, 3 do redis.call('ZINCRBY', KEYS[tonumber(ARGV[i])], ARGV[i + 1], ARGV[i + 2]) end
for set = 2, 3 do redis.call('ZREMRANGEBYRANK', KEYS[set], 0, -most_members - 1) end
for key = 1, 3 do redis.call('EXPIRE', KEYS[key], ttl) end
return 'added'
