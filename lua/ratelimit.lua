-- Decides a batch of calls against a limiter's rules. A call is charged to all
-- of its rules or to none. Safe to re-send: the reply is kept as a receipt.
-- KEYS     <prefix>:{name}:<batch id>  the receipt; string, has a TTL; then
--          <prefix>:{name}:<rule>:<algorithm><window>:<key>
--          rule by rule: one that all calls share, or else one for each call
-- ARGV     batch id, receipt TTL in milliseconds, the rules, the calls
--          RULE is packed for each rule: algorithm, limit, window in microseconds,
--          capacity, shadow (0 or 1), whether all calls share one key (0 or 1)
--          COST is packed for each call; a negative one is decided and not charged
-- Returns  one string, with VERDICT packed for each call:
--          allowed (0 or 1); the rule that refuses longest, or else the tightest (0: none);
--          a bit for each shadow rule that would refuse; units remaining;
--          the wait (before a retry, or in the queue); the time until the rule is unused
local RULE, COST, VERDICT = '<sdddBB', '<d', '<BBHddd'
local batch, receipt_ttl, packed_rules, costs = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local KEYS, pack, unpack_at, calls = KEYS, struct.pack, struct.unpack, #costs / 8

local stored = redis.call('MGET', unpack(KEYS))
if stored[1] then return stored[1] end

local rules, next_key, next_rule = {}, 2, 1
while next_rule <= #packed_rules do
  local algorithm, limit, window, capacity, shadow, shared
  algorithm, limit, window, capacity, shadow, shared, next_rule = unpack_at(RULE, packed_rules, next_rule)
  local rule = algorithms[algorithm]()
  rule.limit, rule.window, rule.capacity, rule.shadow = limit, window, capacity, shadow == 1
  rule.first_key, rule.stride = next_key, 1 - shared
  rules[#rules + 1], next_key = rule, next_key + (shared == 1 and 1 or calls)
end

-- A key of many calls is read once and written once.
local by_key, verdicts, usages, rule_count = {}, {}, {}, #rules
for call = 1, calls do
  local cost = unpack_at(COST, costs, 8 * call - 7)
  local charge = cost
  if cost < 0 then cost, charge = -cost, 0 end
  local allowed, chosen, shadows, wait = 1, 0, 0, 0

  for r = 1, rule_count do
    local rule = rules[r]
    local at = rule.first_key + (call - 1) * rule.stride
    local key = KEYS[at]
    local usage = by_key[key]
    if not usage then
      usage = rule.load(rule, key, stored[at])
      by_key[key] = usage
    end
    usages[r] = usage
    local excess = usage.used + cost - rule.capacity
    if excess > 0 and rule.shadow then
      shadows, usages[r] = shadows + 2 ^ (r - 1), false
    elseif excess > 0 then
      local rule_wait = rule.wait(rule, usage, excess)
      if allowed == 1 or rule_wait > wait then allowed, chosen, wait = 0, r, rule_wait end
    end
  end

  local least
  for r = 1, rule_count * allowed do
    local rule, usage = rules[r], usages[r]
    if usage then
      local used = usage.used
      usage.used, usage.added = used + charge, usage.added + charge
      if not rule.shadow then
        if rule.queues then wait = math.max(wait, rule.wait(rule, usage, used)) end
        if not least or rule.capacity - used < least then chosen, least = r, rule.capacity - used end
      end
    end
  end

  local rule, usage, remaining, reset = rules[chosen], usages[chosen], 0, 0
  if rule then remaining, reset = rule.capacity - usage.used, rule.wait(rule, usage, usage.used) end
  verdicts[call] = pack(VERDICT, allowed, chosen, shadows, remaining, wait, reset)
end

for r = 1, rule_count do
  local rule, last_idle, ttl = rules[r], nil, nil
  for at = rule.first_key, rule.first_key + (calls - 1) * rule.stride do
    local key = KEYS[at]
    local usage = by_key[key]
    if usage.added > 0 then
      local idle = rule.wait(rule, usage, usage.used)
      if idle ~= last_idle then last_idle, ttl = idle, string.format('%d', idle / 1000 + 1) end
      rule.save(rule, key, usage, ttl, batch)
      usage.added = 0
    end
  end
end

local reply = table.concat(verdicts)
redis.call('SET', KEYS[1], reply, 'PX', receipt_ttl)
return reply
