-- The rate-limit algorithms, each built only when a rule asks for it. They keep a
-- key's usage in one table: `used` as of now, of which this batch charged `added`.
--   load(rule, key, stored)  that table, from the key's string value (false if none)
--   save(rule, key, usage, ttl, batch)
--   wait(rule, usage, excess)  the time until `used` has fallen by `excess`
-- No stored value depends on the limit, so usage survives a change of limit.
-- Times are microseconds, packed as doubles: as text they would lose digits.
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local algorithms = {}

-- A count that starts with the first call and is dropped one window later.
function algorithms.fixed_window()
  return {
    load = function(rule, _, stored)
      if stored then
        local used, ends = struct.unpack('<dd', stored)
        if ends > now then return { used = used, added = 0, ends = ends } end
      end
      return { used = 0, added = 0, ends = now + rule.window }
    end,
    save = function(_, key, usage, ttl)
      redis.call('SET', key, struct.pack('<dd', usage.used, usage.ends), 'PX', ttl)
    end,
    wait = function(_, usage, excess) return excess > 0 and usage.ends - now or 0 end,
  }
end

-- A sorted set with one member for each unit admitted in the last window.
function algorithms.sliding_log()
  return {
    load = function(rule, key)
      redis.call('ZREMRANGEBYSCORE', key, '-inf', now - rule.window)
      return { used = redis.call('ZCARD', key), added = 0, key = key }
    end,
    save = function(_, key, usage, ttl, batch)
      for n = 1, usage.added do redis.call('ZADD', key, now, batch .. n) end
      redis.call('PEXPIRE', key, ttl)
    end,
    wait = function(rule, usage, excess)
      if excess == 0 then return 0 end
      if excess > usage.used - usage.added then return rule.window end
      return redis.call('ZRANGE', usage.key, excess - 1, excess - 1, 'WITHSCORES')[2] + rule.window - now
    end,
  }
end

-- Counts for the current sub-window and the STEPS before it, newest first. The
-- oldest is weighted by how much of it the window still covers.
function algorithms.sliding_counter()
  local STEPS, COUNTS = 10, '<dddddddddddd' -- the counts, then the current sub-window's number
  return {
    load = function(rule, _, stored)
      local position = now / (rule.window / STEPS)
      local old = stored and { struct.unpack(COUNTS, stored) } or {}
      local step = math.max(math.floor(position), old[STEPS + 2] or 0)
      local usage = { used = 0, added = 0, step = step, covered = math.min(1, step + 1 - position) }
      for n = 1, STEPS + 1 do
        usage[n] = stored and old[n - (step - old[STEPS + 2])] or 0
        usage.used = usage.used + usage[n] * (n > STEPS and usage.covered or 1)
      end
      return usage
    end,
    save = function(_, key, usage, ttl)
      usage[1], usage[STEPS + 2] = usage[1] + usage.added, usage.step
      redis.call('SET', key, struct.pack(COUNTS, unpack(usage)), 'PX', ttl)
    end,
    wait = function(rule, usage, excess)
      local steps, needed = 0, 0
      for n = STEPS + 1, 1, -1 do
        local count, span = usage[n] + (n == 1 and usage.added or 0), n > STEPS and usage.covered or 1
        if count > 0 and excess > 0 then
          needed, excess = steps + math.min(span, excess / count), excess - count * span
        end
        steps = steps + span
      end
      return needed * rule.window / STEPS
    end,
  }
end

-- A level that each call raises and that drains at limit / window.
function algorithms.token_bucket()
  return {
    load = function(rule, _, stored)
      if not stored then return { used = 0, added = 0 } end
      local used, at = struct.unpack('<dd', stored)
      return { used = math.max(0, used - math.max(0, now - at) * rule.limit / rule.window), added = 0 }
    end,
    save = function(_, key, usage, ttl)
      redis.call('SET', key, struct.pack('<dd', usage.used, now), 'PX', ttl)
    end,
    wait = function(rule, _, excess) return excess * rule.window / rule.limit end,
  }
end

-- The same level, read as a queue: a call waits until what is ahead of it has drained.
function algorithms.leaky_bucket()
  local bucket = algorithms.token_bucket()
  bucket.queues = true
  return bucket
end
