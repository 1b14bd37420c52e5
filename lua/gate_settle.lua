-- Ends batches once MySQL has answered: drops their claims, notes what is left of
-- each item, and frees the locks that they still own. Safe to re-send.
-- KEYS     <ns>:gate:{sale}:item:<sku>  for each item, then
--          <ns>:gate:{sale}:buyer:<id>  for each purchase let through
-- ARGV     batch ids with spaces between, lease in milliseconds, sale version,
--          number of items, units available for each item
-- Returns  "settled"
local lease, version, items = ARGV[2], ARGV[3], tonumber(ARGV[4])
local batches, ours = {}, {}
for batch in string.gmatch(ARGV[1], '%S+') do batches[#batches + 1], ours[batch] = batch, true end

for item = 1, items do
  newest_figure(KEYS[item], lease, ARGV[4 + item], version)
  redis.call('HDEL', KEYS[item], unpack(batches))
end

-- After its lease, a lock may be someone else's.
local owned = {}
for n, holder in ipairs(redis.call('MGET', unpack(KEYS, items + 1))) do
  if ours[holder] then owned[#owned + 1] = KEYS[items + n] end
end
if #owned > 0 then redis.call('DEL', unpack(owned)) end
return 'settled'
