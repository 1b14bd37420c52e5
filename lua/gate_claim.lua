-- Lets a batch of purchases through while stock allows: takes each buyer's lock
-- and deducts the units as a claim. It never refuses; MySQL does that.
-- Safe to re-send: a batch finds its own locks and replaces its own claims.
-- KEYS     <ns>:gate:{sale}:item:<sku>  for each item, then
--          <ns>:gate:{sale}:buyer:<id>  for each purchase; string, has a TTL
-- ARGV     batch id, lease in milliseconds, sale version, number of items,
--          units available for each item,
--          item number and quantity for each purchase
-- Returns  a letter a purchase: g (go), b (wait for the buyer), s (wait for stock)
local batch, lease, version, items = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])

local free, claimed = {}, {}
for item = 1, items do
  local key = KEYS[item]
  free[item], claimed[item] = newest_figure(key, lease, ARGV[4 + item], version), 0
  local entries = redis.call('HGETALL', key)
  for i = 1, #entries, 2 do
    local field, units = entries[i], parse(entries[i + 1])
    if not units then
      redis.call('HDEL', key, field)
    elseif field ~= 'figure' and field ~= batch then
      free[item] = free[item] - units
    end
  end
end

local verdicts, locked = {}, {}
for n = 1, #KEYS - items do
  local lock, at = KEYS[items + n], 3 + items + 2 * n
  local item, quantity = tonumber(ARGV[at]), tonumber(ARGV[at + 1])
  if quantity > 0 and claimed[item] + quantity > free[item] then
    verdicts[n] = 's'
  elseif not locked[lock] and (redis.call('SET', lock, batch, 'NX', 'PX', lease) or redis.call('GET', lock) == batch) then
    verdicts[n], locked[lock], claimed[item] = 'g', true, claimed[item] + quantity
  else
    verdicts[n] = 'b'
  end
end

for item = 1, items do
  if claimed[item] > 0 then put(KEYS[item], batch, lease, claimed[item]) end
end
return table.concat(verdicts)
