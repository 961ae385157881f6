#!lua flags=allow-oom
-- Makes a draft the stored shuffle, and removes its answers from those that wait, in one step.
-- It does nothing if another shuffle came first, or if a failover took back what the draft holds.
-- KEYS: the app's state; the pool and window's state; the draft's parts; each list of seals.
-- ARGV: the shuffles so far, the number of parts, the header, the time; then for each list how
-- many seals were taken, and the last of them.
local made, header = unpack(redis.call('HMGET', KEYS[2], 'made', 'header'))
if header or (made or '0') ~= ARGV[1] or redis.call('LLEN', KEYS[3]) ~= tonumber(ARGV[2]) then
  return 0
end
for at = 4, #KEYS do
  if redis.call('LINDEX', KEYS[at], ARGV[2 * at - 3] - 1) ~= ARGV[2 * at - 2] then return 0 end
end
for at = 4, #KEYS do
  redis.call('LTRIM', KEYS[at], ARGV[2 * at - 3], -1)
end
redis.call('PERSIST', KEYS[3])
redis.call('HSET', KEYS[2], 'made', ARGV[1] + 1, 'header', ARGV[3], 'last', ARGV[4])
redis.call('HINCRBY', KEYS[1], 'shuffles', 1)
return 1
