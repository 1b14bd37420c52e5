-- Decides a batch of calls against a limiter's rules. A call is charged to all
-- of its rules or to none. Safe to re-send: the reply is kept as a receipt.
-- KEYS     <prefix>:limit:{name}:batch:<id>  the receipt; string, has a TTL; then
--          <prefix>:limit:{name}:<rule>:<algorithm>:<window>:<key>
--          rule by rule: one that all calls share, or else one for each call
-- ARGV     batch id, receipt TTL in milliseconds, number of rules,
--          algorithm, limit, window in microseconds, capacity, shadow (0 or 1) and
--          number of keys for each rule,
--          the cost of each call; a negative one is decided and not charged
-- Returns  one string, with VERDICT packed for each call:
--          allowed (0 or 1); the rule that refuses longest, or else the tightest (0: none);
--          a bit for each shadow rule that would refuse; units remaining;
--          the wait (before a retry, or in the queue); the time until the rule is unused
local VERDICT = '<BBHddd'
local batch, receipt_ttl, rule_count = ARGV[1], ARGV[2], tonumber(ARGV[3])

local stored = redis.call('MGET', unpack(KEYS))
if stored[1] then return stored[1] end

local rules, next_key = {}, 2
for r = 1, rule_count do
  local at = 6 * r - 2
  rules[r] = {
    algorithm = algorithms[ARGV[at]],
    limit = tonumber(ARGV[at + 1]),
    window = tonumber(ARGV[at + 2]),
    capacity = tonumber(ARGV[at + 3]),
    shadow = ARGV[at + 4] == '1',
    first_key = next_key,
    stride = ARGV[at + 5] == '1' and 0 or 1,
    usages = {}, -- by key, so that a key of many calls is read and written once
  }
  next_key = next_key + ARGV[at + 5]
end

local verdicts, usages, costs = {}, {}, 3 + 6 * rule_count
for call = 1, #ARGV - costs do
  local cost = tonumber(ARGV[costs + call])
  local charge = cost
  if cost < 0 then cost, charge = -cost, 0 end
  local allowed, chosen, shadows, wait = true, 0, 0, 0

  for r = 1, rule_count do
    local rule = rules[r]
    local at = rule.first_key + (call - 1) * rule.stride
    local key = KEYS[at]
    local usage = rule.usages[key] or rule.algorithm.load(rule, key, stored[at])
    rule.usages[key], usages[r] = usage, usage
    local excess = usage.used + cost - rule.capacity
    if excess > 0 and rule.shadow then
      shadows, usages[r] = shadows + 2 ^ (r - 1), false
    elseif excess > 0 then
      local rule_wait = rule.algorithm.wait(rule, usage, excess)
      if allowed or rule_wait > wait then allowed, chosen, wait = false, r, rule_wait end
    end
  end

  for r = 1, allowed and rule_count or 0 do
    local rule, usage = rules[r], usages[r]
    if usage then
      if rule.algorithm.queues and not rule.shadow then
        wait = math.max(wait, rule.algorithm.wait(rule, usage, usage.used))
      end
      usage.used, usage.added = usage.used + charge, usage.added + charge
      if not rule.shadow and (chosen == 0 or rule.capacity - usage.used < rules[chosen].capacity - usages[chosen].used) then
        chosen = r
      end
    end
  end

  local rule, usage, remaining, reset = rules[chosen], usages[chosen], 0, 0
  if rule then
    remaining, reset = rule.capacity - usage.used, rule.algorithm.wait(rule, usage, usage.used)
  end
  verdicts[call] = struct.pack(VERDICT, allowed and 1 or 0, chosen, shadows, remaining, wait, reset)
end

for _, rule in ipairs(rules) do
  for key, usage in pairs(rule.usages) do
    if usage.added > 0 then
      local ttl = math.floor(rule.algorithm.wait(rule, usage, usage.used) / 1000) + 1
      rule.algorithm.save(rule, key, usage, string.format('%d', ttl), batch)
    end
  end
end

local reply = table.concat(verdicts)
redis.call('SET', KEYS[1], reply, 'PX', receipt_ttl)
return reply
