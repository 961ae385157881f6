#!lua flags=allow-oom
-- Closes for good the months that end by ARGV[2], and the other windows that end by ARGV[1].
-- KEYS: a shard's state. Until it has `closed_months`, `closed` stands for both.
local others, months = unpack(redis.call('HMGET', KEYS[1], 'closed', 'closed_months'))
months = math.max(tonumber(months or others) or 0, tonumber(ARGV[2]))
others = math.max(tonumber(others) or 0, tonumber(ARGV[1]))
redis.call('HSET', KEYS[1], 'closed', string.format('%d', others),
  'closed_months', string.format('%d', months))
return 1
