-- Shared by the gate's scripts. An item is a hash, with a TTL, of entries that
-- lapse one by one:
--   figure      "<lapses at> <units available> <sale version>", copied from MySQL
--   <batch id>  "<lapses at> <units claimed>"
-- Nothing is ever added back. A claim that nobody settles lapses, and so does a
-- figure from a MySQL that has since been restored.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function put(key, field, lease, value)
  redis.call('HSET', key, field, string.format('%d %s', now + lease, value))
  redis.call('PEXPIRE', key, lease)
end

-- Returns an entry's units and version, or nothing once it has lapsed.
local function parse(entry)
  local lapses, units, version = string.match(entry or '', '^(%d+) (%d+) ?(%d*)$')
  if lapses and tonumber(lapses) > now then return tonumber(units), tonumber(version) end
end

-- Keeps the caller's figure unless a newer one is known. Returns the units available.
local function newest_figure(key, lease, available, version)
  local known, known_version = parse(redis.call('HGET', key, 'figure'))
  if known and known_version >= tonumber(version) then return known end
  put(key, 'figure', lease, available .. ' ' .. version)
  return tonumber(available)
end
