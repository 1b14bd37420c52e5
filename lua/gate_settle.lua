-- Ends a batch once MySQL has answered: drops its claims, notes what is left of
-- each item, and frees the locks that it still owns. Safe to re-send.
-- KEYS     <ns>:gate:{sale}:item:<sku>  for each item, then
--          <ns>:gate:{sale}:buyer:<id>  for each purchase let through
-- ARGV     batch id, lease in milliseconds, sale version, number of items,
--          units available for each item
-- Returns  "settled"
local batch, lease, version, items = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])

for item = 1, items do
  newest_figure(KEYS[item], lease, ARGV[4 + item], version)
  redis.call('HDEL', KEYS[item], batch)
end

-- After its lease, a lock may be someone else's.
local owned = {}
for n, holder in ipairs(redis.call('MGET', unpack(KEYS, items + 1))) do
  if holder == batch then owned[#owned + 1] = KEYS[items + n] end
end
if #owned > 0 then redis.call('DEL', unpack(owned)) end
return 'settled'
